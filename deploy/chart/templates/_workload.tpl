{{/*
A part's ServiceAccount, Deployment, disruption budget, NetworkPolicy and metrics Service.
`container` holds what is particular to its container: arguments and ports, one of them named metrics.
`helm upgrade --reuse-values` does not read values.yaml, so a value that an older release lacks needs its default here too.
*/}}
{{- define "certloom.workload" -}}
{{- $root := .part.root -}}
{{- $values := get $root.Values .part.component -}}
{{- $global := $root.Values.global | default dict -}}
{{- $security := deepCopy $root.Values.podSecurityContext -}}
{{- if .sysctls }}
{{- $_ := set $security "sysctls" (concat ($security.sysctls | default list) .sysctls) -}}
{{- end }}
{{- if dig "serviceAccount" "create" true $values }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "certloom.metadata" (merge (dict "name" (include "certloom.serviceAccount" .part)) .part) | nindent 2 }}
  annotations: {{ toJson $values.serviceAccountAnnotations }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "certloom.metadata" .part | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  {{- if not (kindIs "invalid" $global.revisionHistoryLimit) }}
  revisionHistoryLimit: {{ $global.revisionHistoryLimit }}
  {{- end }}
  {{- with $values.strategy }}
  strategy: {{ toJson . }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "certloom.selector" .part | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "certloom.selector" .part | fromYaml) $values.podLabels (include "certloom.commonLabels" $root | fromYaml) | toJson }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "certloom.serviceAccount" .part }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext: {{ toJson $security }}
      {{- with concat $root.Values.image.pullSecrets ($global.imagePullSecrets | default list) }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ if kindIs "string" . }}{{ quote . }}{{ else }}{{ quote .name }}{{ end }}
        {{- end }}
      {{- end }}
      {{- with $values.priorityClassName | default $global.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with $values.runtimeClassName | default $global.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- if kindIs "bool" $global.hostUsers }}
      hostUsers: {{ $global.hostUsers }}
      {{- end }}
      {{- range $field := list "hostAliases" "dnsPolicy" "dnsConfig" }}
      {{- with get $values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      nodeSelector: {{ merge (dict) $values.nodeSelector ($global.nodeSelector | default dict) | toJson }}
      tolerations: {{ toJson $values.tolerations }}
      affinity: {{ toJson $values.affinity }}
      {{- $ownPods := dict "labelSelector" (dict "matchLabels" (include "certloom.selector" .part | fromYaml)) }}
      {{- $byNode := dict "topologyKey" "kubernetes.io/hostname" "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" }}
      topologySpreadConstraints:
        {{- range $values.topologySpreadConstraints | default (list $byNode) }}
        - {{ ternary . (merge (dict) . $ownPods) (hasKey . "labelSelector") | toJson }}
        {{- end }}
      containers:
        - name: certloom
          {{- $image := printf "%s:%s" $root.Values.image.repository ($root.Values.image.tag | default $root.Chart.AppVersion) }}
          image: {{ list $image $root.Values.image.digest | compact | join "@" | quote }}
          imagePullPolicy: {{ $root.Values.image.pullPolicy }}
          {{- .container | trim | nindent 10 }}
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: POD_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            {{- range $values.env }}
            - {{ toJson . }}
            {{- end }}
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson $values.resources }}
          {{- $restricted := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
          securityContext: {{ mergeOverwrite $restricted ($root.Values.containerSecurityContext | default dict) | toJson }}
          volumeMounts:
            - { name: scratch, mountPath: /tmp }
            {{- range $values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
        {{- range $values.extraContainers }}
        - {{ toJson . }}
        {{- end }}
      volumes:
        # In memory, so that the keys which HAProxy reads never reach a node's disk.
        - { name: scratch, emptyDir: { medium: Memory } }
        {{- range $values.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- $budget := $values.podDisruptionBudget | default dict }}
{{- if dig "enabled" true $budget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "certloom.metadata" .part | nindent 2 }}
spec:
  {{- if hasKey $budget "minAvailable" }}
  minAvailable: {{ toJson $budget.minAvailable }}
  {{- else }}
  maxUnavailable: {{ dig "maxUnavailable" 1 $budget | toJson }}
  {{- end }}
  unhealthyPodEvictionPolicy: {{ $budget.unhealthyPodEvictionPolicy | default "AlwaysAllow" }}
  selector:
    matchLabels:
      {{- include "certloom.selector" .part | nindent 6 }}
{{- end }}
{{- if ($values.networkPolicy).enabled }}
{{ include "certloom.networkPolicy" . }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "certloom.metadata" (merge (dict "name" (printf "%s-metrics" .part.name)) .part) | nindent 2 }}
spec:
  selector:
    {{- include "certloom.selector" .part | nindent 4 }}
  ports:
    - { name: metrics, port: 9402, targetPort: metrics }
{{- end -}}
