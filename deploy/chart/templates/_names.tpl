{{/* The operator's name. A release named certloom has the ServiceAccount certloom. */}}
{{- define "certloom.name" -}}
{{- ternary .Release.Name (printf "%s-certloom" .Release.Name) (contains "certloom" .Release.Name) | trunc 46 | trimSuffix "-" -}}
{{- end -}}

{{/* The templates below take a part: a dict of `root`, `component` and `name`. */}}

{{- define "certloom.selector" -}}
app.kubernetes.io/name: certloom
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end -}}

{{- define "certloom.labels" -}}
{{ include "certloom.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end -}}

{{- define "certloom.metadata" -}}
name: {{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "certloom.labels" . | nindent 2 }}
{{- end -}}
