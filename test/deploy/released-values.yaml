# The chart's values in release 0.1.0. Never change this file.
image:
  repository: certloom
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []
crds: true
admissionPolicies: true
aggregatedRoles: true
singleNamespace: false
operator:
  enabled: true
  replicas: 2
  clusterResourceNamespace: ""
  trustNamespace: ""
  leaseNamespace: ""
  certManagerLease: kube-system/cert-manager-controller
  approveSignerNames:
    - issuers.cert-manager.io/*
    - clusterissuers.cert-manager.io/*
  signerNames: []
  dnsWebhookGroups: []
  http01: true
  caInjector: true
  restartOnRenewal: true
  disabledControllers: []
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  resources:
    requests: { cpu: 50m, memory: 128Mi }
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
ingress:
  enabled: false
  replicas: 2
  className: haproxy
  defaultClass: false
  gatewayClass: false
  controllerClass: ""
  config:
    bind-ip-addr-stats: 127.0.0.1
  acme: false
  publishService: true
  service:
    type: LoadBalancer
    annotations: {}
    externalTrafficPolicy: ""
    extraPorts: []
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  resources:
    requests: { cpu: 100m, memory: 256Mi }
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false
  interval: 60s
  labels: {}
