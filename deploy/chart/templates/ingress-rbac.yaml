{{/* Rights to namespaced objects: in every namespace, or in one. */}}
{{- define "certloom.ingress.namespacedRules" }}
- apiGroups: [""]
  resources: [secrets, configmaps, pods]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [services, endpoints]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses/status]
  verbs: [patch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways, listenersets, httproutes, grpcroutes, tlsroutes, tcproutes, backendtlspolicies, referencegrants]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources:
    - gateways/status
    - listenersets/status
    - httproutes/status
    - grpcroutes/status
    - tlsroutes/status
    - tcproutes/status
    - backendtlspolicies/status
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- if .Values.ingress.gatewayServices }}
- apiGroups: [""]
  resources: [services]
  verbs: [create, patch, delete]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [create, patch, delete]
{{- end }}
{{- if .Values.ingress.acme }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, patch]
{{- end }}
{{- end -}}

{{- define "certloom.ingress.clusterRules" }}
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
{{- if not .Values.ingress.publishService }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
{{- end }}
{{- end -}}

{{/* In its own namespace. Flags choose the names of the Lease and of the ConfigMaps of ACME tokens and of Gateways' ports. */}}
{{- define "certloom.ingress.ownRules" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, patch]
{{- if or .Values.ingress.acme .Values.ingress.gatewayServices }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create, patch]
{{- end }}
{{- end -}}

{{- if .Values.ingress.enabled }}
{{- $part := dict "root" . "component" "ingress" "name" (printf "%s-ingress" (include "certloom.name" .)) }}
{{- $scope := ternary .Release.Namespace "" .Values.singleNamespace }}
{{ include "certloom.role" (dict "part" $part "purpose" "routes" "namespace" $scope "rules" (include "certloom.ingress.namespacedRules" .)) }}
{{ include "certloom.role" (dict "part" $part "purpose" "classes" "rules" (include "certloom.ingress.clusterRules" .)) }}
{{ include "certloom.role" (dict "part" $part "purpose" "own" "namespace" .Release.Namespace "rules" (include "certloom.ingress.ownRules" .)) }}
{{- end }}
