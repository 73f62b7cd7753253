{{/* Rights to namespaced objects: in every namespace, or in one. */}}
{{- define "certloom.operator.namespacedRules" }}
- apiGroups: [cert-manager.io]
  resources: [certificates]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [cert-manager.io]
  resources: [certificaterequests]
  verbs: [get, list, watch, create, delete]
- apiGroups: [cert-manager.io]
  resources: [issuers]
  verbs: [get, list, watch, patch]
- apiGroups: [cert-manager.io]
  resources: [certificates/status, certificaterequests/status, issuers/status]
  verbs: [patch]
- apiGroups: [acme.cert-manager.io]
  resources: [orders]
  verbs: [get, list, watch, create, patch]
- apiGroups: [acme.cert-manager.io]
  resources: [challenges]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [acme.cert-manager.io]
  resources: [orders/status, challenges/status]
  verbs: [patch]
- apiGroups: [certloom.dev]
  resources: [certificaterevocations]
  verbs: [list, watch]
- apiGroups: [certloom.dev]
  resources: [revocationrequests]
  verbs: [list, watch, create, delete]
- apiGroups: [certloom.dev]
  resources: [certificaterevocations/status, revocationrequests/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
# The targets of Bundles, and revocations with their CRLs.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create, patch, delete]
# Annotations that ask for Certificates, and the places where certificates are served.
- apiGroups: [""]
  resources: [configmaps, services]
  verbs: [get, list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways, listenersets, referencegrants]
  verbs: [list, watch]
# Where OwnerReferencesPermissionEnforcement is on, naming an owner takes this right to it.
- apiGroups: [cert-manager.io]
  resources: [certificates/finalizers, certificaterequests/finalizers]
  verbs: [update]
- apiGroups: [acme.cert-manager.io]
  resources: [orders/finalizers, challenges/finalizers]
  verbs: [update]
- apiGroups: [networking.k8s.io]
  resources: [ingresses/finalizers]
  verbs: [update]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways/finalizers, listenersets/finalizers]
  verbs: [update]
{{- if .Values.operator.http01 }}
- apiGroups: [""]
  resources: [services]
  verbs: [create, delete]
- apiGroups: [""]
  resources: [endpoints]
  verbs: [create, patch, delete]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [create, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [create, patch, delete]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes]
  verbs: [get, create, delete]
{{- end }}
{{- if .Values.operator.restartOnRenewal }}
- apiGroups: [apps]
  resources: [deployments, statefulsets, daemonsets]
  verbs: [get, list, watch, patch]
{{- end }}
{{- end -}}

{{/* What an operator that is kept to one namespace does without. */}}
{{- define "certloom.operator.clusterRules" }}
- apiGroups: [cert-manager.io]
  resources: [clusterissuers]
  verbs: [get, list, watch, patch]
- apiGroups: [cert-manager.io]
  resources: [clusterissuers/status]
  verbs: [patch]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests, podcertificaterequests]
  verbs: [list, watch]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests/status, podcertificaterequests/status]
  verbs: [patch]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests/finalizers]
  verbs: [update]
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: [issuers.cert-manager.io/*, clusterissuers.cert-manager.io/*]
  verbs: [sign]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [trust.cert-manager.io]
  resources: [bundles]
  verbs: [list, watch]
- apiGroups: [trust.cert-manager.io]
  resources: [bundles/status]
  verbs: [patch]
- apiGroups: [trust.cert-manager.io]
  resources: [bundles/finalizers]
  verbs: [update]
- apiGroups: [certloom.dev]
  resources: [secretsyncs]
  verbs: [list, watch]
- apiGroups: [certloom.dev]
  resources: [secretsyncs/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses]
  verbs: [list, watch]
- apiGroups: [certificates.k8s.io]
  resources: [clustertrustbundles]
  verbs: [get, list, watch]
{{- if .Values.operator.caInjector }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  verbs: [get, list, watch, patch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, patch]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  verbs: [get, list, watch, patch]
{{- end }}
{{- end -}}

{{/* The signers and solvers that the values name. They belong to no namespace. */}}
{{- define "certloom.operator.namedRules" }}
{{- with .Values.operator.approveSignerNames }}
- apiGroups: [cert-manager.io]
  resources: [signers]
  resourceNames: {{ toJson . }}
  verbs: [approve]
# Whoever approves must see the policies, and know who may use them.
- apiGroups: [policy.cert-manager.io]
  resources: [certificaterequestpolicies]
  verbs: [list, watch]
- apiGroups: [policy.cert-manager.io]
  resources: [certificaterequestpolicies/status]
  verbs: [patch]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [""]
  resources: [namespaces]
  {{- if $.Values.singleNamespace }}
  resourceNames: [{{ $.Release.Namespace | quote }}]
  {{- end }}
  verbs: [get, list, watch]
{{- end }}
{{- with .Values.operator.signerNames }}
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: {{ toJson . }}
  verbs: [sign, attest]
- apiGroups: [certificates.k8s.io]
  resources: [clustertrustbundles]
  verbs: [list, watch, create, patch, delete]
{{- end }}
{{- with .Values.operator.dnsWebhookGroups }}
- apiGroups: {{ toJson . }}
  resources: ["*"]
  verbs: [create]
{{- end }}
{{- end -}}

{{/* The history belongs to no namespace, so that it outlives them. */}}
{{- define "certloom.operator.historyRules" }}
- apiGroups: [certloom.dev]
  resources: [historybatches]
  verbs: [get, list, create, delete]
{{- end -}}

{{- define "certloom.operator.leaseRules" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [certloom]
  verbs: [get, list, watch, patch]
# RBAC cannot limit a create to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
{{- end -}}

{{- define "certloom.operator.certManagerRules" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ base (include "certloom.operator.certManagerLease" .) | quote }}]
  verbs: [get]
{{- end -}}

{{- if .Values.operator.enabled }}
{{- $part := dict "root" . "component" "operator" "name" (include "certloom.name" .) }}
{{- $scope := ternary .Release.Namespace "" .Values.singleNamespace }}
{{ include "certloom.role" (dict "part" $part "purpose" "certificates" "namespace" $scope "rules" (include "certloom.operator.namespacedRules" .)) }}
{{ include "certloom.role" (dict "part" $part "purpose" "lease" "namespace" (include "certloom.operator.leaseNamespace" .) "rules" (include "certloom.operator.leaseRules" .)) }}
{{ include "certloom.role" (dict "part" $part "purpose" "history" "rules" (include "certloom.operator.historyRules" .)) }}
{{- if not .Values.singleNamespace }}
{{ include "certloom.role" (dict "part" $part "purpose" "cluster" "rules" (include "certloom.operator.clusterRules" .)) }}
{{- end }}
{{- with include "certloom.operator.namedRules" . }}
{{ include "certloom.role" (dict "part" $part "purpose" "signers" "rules" .) }}
{{- end }}
{{- with include "certloom.operator.certManagerLease" . }}
{{ include "certloom.role" (dict "part" $part "purpose" "cert-manager" "namespace" (dir .) "rules" (include "certloom.operator.certManagerRules" $)) }}
{{- end }}
{{- end }}
