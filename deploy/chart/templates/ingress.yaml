{{- define "certloom.ingress.container" -}}
{{- $name := printf "%s/%s-ingress" .Release.Namespace (include "certloom.name" .) -}}
args:
  - ingress
  - --local-filesystem-prefix=/tmp
  - --configmap={{ $name }}
  - --ingress-class={{ .Values.ingress.className }}
  {{- with .Values.ingress.controllerClass }}
  - --controller-class={{ . }}
  {{- end }}
  {{- if .Values.ingress.publishService }}
  - --publish-service={{ $name }}
  {{- end }}
  {{- if .Values.ingress.gatewayServices }}
  - --gateway-services
  {{- end }}
  {{- if .Values.ingress.ingressNginx }}
  - --ingress-nginx
  {{- end }}
  {{- if .Values.ingress.acme }}
  - --acme-server
  {{- end }}
  {{- if .Values.singleNamespace }}
  - --watch-namespace={{ .Release.Namespace }}
  {{- end }}
  {{- range .Values.ingress.extraArgs }}
  - {{ quote . }}
  {{- end }}
ports:
  - { name: http, containerPort: 80 }
  - { name: https, containerPort: 443 }
  - { name: metrics, containerPort: 10254 }
# Load balancers go on sending for a moment after a Pod is marked as ending.
lifecycle:
  preStop:
    sleep: { seconds: 10 }
{{- end -}}

{{- if .Values.ingress.enabled }}
{{- $ingress := .Values.ingress }}
{{- $part := dict "root" . "component" "ingress" "name" (printf "%s-ingress" (include "certloom.name" .)) }}
{{- $controller := list "haproxy-ingress.github.io/controller" $ingress.controllerClass | compact | join "/" }}
{{- /* The restricted level allows this sysctl. It opens ports 80 and 443 without a capability. */}}
{{- $sysctls := list (dict "name" "net.ipv4.ip_unprivileged_port_start" "value" "0") }}
{{ include "certloom.workload" (dict "part" $part "sysctls" $sysctls "container" (include "certloom.ingress.container" .)) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "certloom.metadata" $part | nindent 2 }}
{{- with $ingress.config }}
data:
  {{- range $key, $value := . }}
  {{- /* As JSON, a large number is not written with an exponent. */}}
  {{ quote $key }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "certloom.metadata" $part | nindent 2 }}
  annotations: {{ toJson $ingress.service.annotations }}
spec:
  type: {{ $ingress.service.type }}
  {{- with $ingress.service.externalTrafficPolicy }}
  externalTrafficPolicy: {{ . }}
  {{- end }}
  selector:
    {{- include "certloom.selector" $part | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: http }
    - { name: https, port: 443, targetPort: https }
    {{- range $ingress.service.extraPorts }}
    - {{ toJson . }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: {{ quote $ingress.className }}
  labels:
    {{- include "certloom.labels" $part | nindent 4 }}
  annotations:
    ingressclass.kubernetes.io/is-default-class: {{ quote $ingress.defaultClass }}
spec:
  controller: {{ $controller }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "certloom.metadata" $part | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/proxy-alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $ingress.gatewayClass }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: {{ quote $ingress.className }}
  labels:
    {{- include "certloom.labels" $part | nindent 4 }}
spec:
  controllerName: {{ $controller }}
{{- end }}
{{- end }}
