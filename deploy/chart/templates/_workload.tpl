{{/*
A part's ServiceAccount, Deployment, disruption budget and metrics Service.
`container` holds what is particular to its container: arguments and ports, one of them named metrics.
*/}}
{{- define "certloom.workload" -}}
{{- $root := .part.root -}}
{{- $values := get $root.Values .part.component -}}
{{- $security := deepCopy $root.Values.podSecurityContext -}}
{{- if .sysctls }}
{{- $_ := set $security "sysctls" (concat ($security.sysctls | default list) .sysctls) -}}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "certloom.metadata" .part | nindent 2 }}
  annotations: {{ toJson $values.serviceAccountAnnotations }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "certloom.metadata" .part | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels:
      {{- include "certloom.selector" .part | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "certloom.selector" .part | fromYaml) $values.podLabels | toJson }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      serviceAccountName: {{ .part.name }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext: {{ toJson $security }}
      {{- with $root.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with $values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      affinity: {{ toJson $values.affinity }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "certloom.selector" .part | nindent 14 }}
      containers:
        - name: certloom
          image: {{ printf "%s:%s" $root.Values.image.repository ($root.Values.image.tag | default $root.Chart.AppVersion) | quote }}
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
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /tmp }
            {{- range $values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # In memory, so that the keys which HAProxy reads never reach a node's disk.
        - { name: scratch, emptyDir: { medium: Memory } }
        {{- range $values.volumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "certloom.metadata" .part | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "certloom.selector" .part | nindent 6 }}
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
