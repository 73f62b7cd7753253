{{/* A part's NetworkPolicy. It takes the same dict as certloom.workload. */}}
{{- define "certloom.networkPolicy" -}}
{{- $policy := (get .part.root.Values .part.component).networkPolicy -}}
{{- $metrics := 0 -}}
{{- $public := list -}}
{{- range (fromYaml .container).ports -}}
{{- if eq .name "metrics" -}}
{{- $metrics = int .containerPort -}}
{{- else -}}
{{- $public = append $public (dict "port" .containerPort "protocol" (.protocol | default "TCP")) -}}
{{- end -}}
{{- end -}}
{{- if eq .part.component "ingress" -}}
{{- /* Gateways and TCP services open ports that the chart does not know. */ -}}
{{- $public = list (dict "port" 1 "endPort" (sub $metrics 1)) (dict "port" (add1 $metrics) "endPort" 65535) (dict "protocol" "UDP") -}}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "certloom.metadata" .part | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "certloom.selector" .part | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: {{ toJson $public }}
      {{- with $policy.from }}
      from: {{ toJson . }}
      {{- end }}
    - ports: [{ port: {{ $metrics }} }]
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  {{- with $policy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end -}}
