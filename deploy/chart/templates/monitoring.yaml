{{- $monitoring := .Values.monitoring }}
{{- $part := dict "root" . "component" "monitoring" "name" (include "certloom.name" .) }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "certloom.metadata" $part | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: certloom
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  endpoints:
    # A Certificate's namespace must not be replaced by the operator's.
    - port: metrics
      interval: {{ $monitoring.interval }}
      # With 100,000 Certificates, a scrape takes longer than Prometheus's default of 10 seconds.
      scrapeTimeout: {{ $monitoring.interval }}
      honorLabels: true
      {{- with $monitoring.jobName }}
      # The proxies keep their job, or they would hide that the operator is absent.
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component]
          regex: operator
          targetLabel: job
          replacement: {{ quote . }}
      {{- end }}
{{- end }}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "certloom.metadata" $part | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "certloom.metadata" $part | nindent 2 }}
    grafana_dashboard: "1"
data:
  certloom.json: {{ .Files.Get "files/dashboard.json" | quote }}
  {{- if .Values.ingress.enabled }}
  certloom-traffic.json: {{ .Files.Get "files/proxy-dashboard.json" | quote }}
  {{- end }}
{{- end }}
