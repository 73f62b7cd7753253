{{- define "certloom.operator.leaseNamespace" -}}
{{- .Values.operator.leaseNamespace | default (ternary .Release.Namespace "kube-system" .Values.singleNamespace) -}}
{{- end -}}

{{/* With cert-manager's values, its Lease is where they say. */}}
{{- define "certloom.operator.certManagerLease" -}}
{{- $namespace := ((.Values.global).leaderElection).namespace -}}
{{- if and $namespace (eq .Values.operator.certManagerLease "kube-system/cert-manager-controller") -}}
{{ $namespace }}/cert-manager-controller
{{- else -}}
{{ .Values.operator.certManagerLease }}
{{- end -}}
{{- end -}}

{{- define "certloom.operator.container" -}}
{{- $operator := .Values.operator -}}
{{- $off := $operator.disabledControllers -}}
{{- if not $operator.approveSignerNames }}{{ $off = append $off "certificaterequests-approver" }}{{ end -}}
{{- if not $operator.restartOnRenewal }}{{ $off = append $off "restart-on-renewal" }}{{ end -}}
{{- if not (or $operator.caInjector .Values.singleNamespace) }}{{ $off = append $off "cainjector" }}{{ end -}}
args:
  - run
  - --listen=:9402
  - --acme-http01-address=$(POD_IP)
  - --cluster-resource-namespace={{ $operator.clusterResourceNamespace | default .Release.Namespace }}
  - --trust-namespace={{ $operator.trustNamespace | default .Release.Namespace }}
  - --leader-election-namespace={{ include "certloom.operator.leaseNamespace" . }}
  - --cert-manager-lease={{ include "certloom.operator.certManagerLease" . }}
  {{- range $value := list "leaseDuration" "renewDeadline" "retryPeriod" }}
  {{- with get (($.Values.global).leaderElection | default dict) $value }}
  - --leader-election-{{ kebabcase $value }}={{ . }}
  {{- end }}
  {{- end }}
  {{- with (.Values.global).logLevel }}
  - --v={{ . }}
  {{- end }}
  {{- if .Values.singleNamespace }}
  - --namespace={{ .Release.Namespace }}
  {{- end }}
  {{- if ($operator.revocation).enabled }}
  - --revocation-listen=:8090
  - {{ printf "--revocation-url=%s" ($operator.revocation.url | default (printf "http://%s-revocation.%s.svc" (include "certloom.name" .) .Release.Namespace)) | quote }}
  {{- end }}
  {{- if $operator.requirePolicy }}
  - --require-policy
  {{- end }}
  {{- if $operator.policyReportOnly }}
  - --policy-report-only
  {{- end }}
  {{- with $off }}
  - --controllers=*,-{{ join ",-" . }}
  {{- end }}
  {{- range $operator.extraArgs }}
  - {{ quote . }}
  {{- end }}
ports:
  - { name: metrics, containerPort: 9402 }
  - { name: http01, containerPort: 8089 }
  {{- if ($operator.revocation).enabled }}
  - { name: revocation, containerPort: 8090 }
  {{- end }}
{{- end -}}

{{- if .Values.operator.enabled }}
{{- $part := dict "root" . "component" "operator" "name" (include "certloom.name" .) }}
{{ include "certloom.workload" (dict "part" $part "container" (include "certloom.operator.container" .)) }}
{{- end }}
