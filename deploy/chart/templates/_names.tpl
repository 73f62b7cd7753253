{{/* The operator's name. A release named certloom has the ServiceAccount certloom. */}}
{{- define "certloom.name" -}}
{{- $chart := .Values.nameOverride | default "certloom" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name $chart) (contains $chart .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 46 | trimSuffix "-" -}}
{{- end -}}

{{- define "certloom.commonLabels" -}}
{{- merge (dict) (.Values.commonLabels | default dict) ((.Values.global).commonLabels | default dict) | toYaml -}}
{{- end -}}

{{/* The templates below take a part: a dict of `root`, `component` and `name`. */}}

{{- define "certloom.selector" -}}
app.kubernetes.io/name: certloom
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end -}}

{{- define "certloom.labels" -}}
{{- $release := dict "app.kubernetes.io/version" .root.Chart.AppVersion "app.kubernetes.io/managed-by" .root.Release.Service -}}
{{- merge (include "certloom.selector" . | fromYaml) $release (include "certloom.commonLabels" .root | fromYaml) | toYaml -}}
{{- end -}}

{{- define "certloom.serviceAccount" -}}
{{- ((get .root.Values .component).serviceAccount).name | default .name -}}
{{- end -}}

{{- define "certloom.metadata" -}}
name: {{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "certloom.labels" . | nindent 2 }}
{{- end -}}
