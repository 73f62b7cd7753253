{{- if and .Values.operator.enabled (.Values.operator.revocation).enabled }}
{{- $part := dict "root" . "component" "operator" "name" (printf "%s-revocation" (include "certloom.name" .)) }}
{{- $service := .Values.operator.revocation.service | default dict }}
apiVersion: v1
kind: Service
metadata:
  {{- include "certloom.metadata" $part | nindent 2 }}
  annotations: {{ $service.annotations | default dict | toJson }}
spec:
  type: {{ $service.type | default "ClusterIP" }}
  selector:
    {{- include "certloom.selector" $part | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: revocation }
{{- end }}
