{{/*
Gives `rules` to a part's ServiceAccount: in `namespace`, or everywhere if that is empty.
The role's name holds the release's namespace, so that releases of one name do not meet.
*/}}
{{- define "certloom.role" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $name := printf "%s:%s:%s" .part.root.Release.Namespace .part.name .purpose }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "certloom.labels" .part | nindent 4 }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "certloom.labels" .part | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "certloom.serviceAccount" .part }}
    namespace: {{ .part.root.Release.Namespace | quote }}
{{- end -}}
