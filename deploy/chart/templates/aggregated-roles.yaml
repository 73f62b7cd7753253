{{- if and .Values.aggregatedRoles (dig "rbac" "aggregateClusterRoles" true (.Values.global | default dict)) }}
{{- $part := dict "root" . "component" "roles" }}
{{- $name := printf "%s:%s" .Release.Namespace (include "certloom.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:view
  labels:
    {{- include "certloom.labels" $part | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [cert-manager.io]
    resources: [certificates, certificaterequests, issuers, clusterissuers]
    verbs: [get, list, watch]
  - apiGroups: [acme.cert-manager.io]
    resources: [orders, challenges]
    verbs: [get, list, watch]
  - apiGroups: [policy.cert-manager.io]
    resources: [certificaterequestpolicies]
    verbs: [get, list, watch]
  - apiGroups: [trust.cert-manager.io]
    resources: [bundles]
    verbs: [get, list, watch]
  - apiGroups: [certloom.dev]
    resources: [secretsyncs, certificaterevocations]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:edit
  labels:
    {{- include "certloom.labels" $part | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [cert-manager.io]
    resources: [certificates, certificaterequests, issuers]
    verbs: [create, update, patch, delete, deletecollection]
  # For `certloom renew`.
  - apiGroups: [cert-manager.io]
    resources: [certificates/status]
    verbs: [update, patch]
  # For `certloom revoke`. RevocationRequests are the operator's alone.
  - apiGroups: [certloom.dev]
    resources: [certificaterevocations]
    verbs: [create, update, patch, delete, deletecollection]
  # A Challenge holds its solver, so whoever could write one could aim a ClusterIssuer's credentials.
  - apiGroups: [acme.cert-manager.io]
    resources: [orders, challenges]
    verbs: [delete, deletecollection]
{{- end }}
