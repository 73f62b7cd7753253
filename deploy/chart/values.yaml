# docs/guides/install.md explains these values, and values.schema.json checks them.

# The global values of cert-manager's chart work here too.
global: {}

# Objects are named RELEASE-certloom. The first replaces `certloom` in that, the second all of it.
nameOverride: ""
fullnameOverride: ""
# For every object and Pod of the release.
commonLabels: {}

image:
  # Build the Dockerfile, and push it to a registry of your own.
  repository: certloom
  # The chart's appVersion if empty.
  tag: ""
  # Such as sha256:0e07…, which then decides in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The CRDs stay when the release is uninstalled. Switch them off if something else manages them.
crds: true
# Who may approve a CertificateRequest, and that its spec is fixed. One release in a cluster installs them.
admissionPolicies: true
# Add Certloom's resources to the cluster's view, edit and admin roles.
aggregatedRoles: true
# Look at the release's namespace only, with no right to any other's objects.
singleNamespace: false

operator:
  enabled: true
  replicas: 2
  # Each is the release's namespace if empty.
  clusterResourceNamespace: ""
  trustNamespace: ""
  # kube-system if empty, or the release's namespace with singleNamespace.
  leaseNamespace: ""
  # The operator waits while cert-manager holds this Lease. Empty for not looking.
  certManagerLease: kube-system/cert-manager-controller
  # The signers whose CertificateRequests are approved. Empty switches the approver off.
  approveSignerNames:
    - issuers.cert-manager.io/*
    - clusterissuers.cert-manager.io/*
  # Approve nothing while there is no CertificateRequestPolicy.
  requirePolicy: false
  # Approve every request, and only report those that policies would not.
  policyReportOnly: false
  # The values of certloom.dev/signer-name in use, such as example.com/mesh or example.com/*.
  signerNames: []
  # The API groups of DNS-01 webhook solvers.
  dnsWebhookGroups: []
  # Each of these three, if switched off, takes its rights with it.
  http01: true
  caInjector: true
  restartOnRenewal: true
  # Serve the CRLs of CA issuers and OCSP, and write the addresses into new certificates.
  revocation:
    enabled: false
    # Where clients reach the Service. Its name inside the cluster if empty.
    url: ""
    service:
      type: ClusterIP
      annotations: {}
  # Names to leave out, as for --controllers.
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
  # Over nodes if empty. A constraint without a labelSelector gets that of these Pods.
  topologySpreadConstraints: []
  # maxUnavailable is 1, unless you set that or minAvailable.
  podDisruptionBudget: { enabled: true }
  # In `from` and `metricsFrom`, no peer means anyone. With no `egress` rule, every outgoing connection is allowed.
  networkPolicy: { enabled: false, from: [], metricsFrom: [], egress: [] }
  serviceAccount: { create: true, name: "" }
  strategy: {}
  runtimeClassName: ""
  hostAliases: []
  dnsPolicy: ""
  dnsConfig: {}
  extraContainers: []

ingress:
  enabled: false
  replicas: 2
  className: haproxy
  defaultClass: false
  # Also make a GatewayClass of that name. It needs the Gateway API's CRDs.
  gatewayClass: false
  # Give each Gateway a LoadBalancer Service of its own. It needs the right to write Services and EndpointSlices.
  gatewayServices: false
  # Sets this release's classes apart from another's: each serves all classes that name its controller.
  controllerClass: ""
  # Also serve the IngressClasses of ingress-nginx, with its annotations.
  ingressNginx: false
  # haproxy-ingress's global keys. The statistics page names every backend, so only a port-forward reaches it.
  config:
    bind-ip-addr-stats: 127.0.0.1
  # The proxy's own ACME client, which needs the right to write Secrets.
  acme: false
  # Whether statuses get the Service's addresses. If not, they get those of the nodes.
  publishService: true
  service:
    type: LoadBalancer
    annotations: {}
    externalTrafficPolicy: ""
    # Ports beside 80 and 443, such as { name: postgres, port: 5432 }.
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
  # Over nodes if empty. A constraint without a labelSelector gets that of these Pods.
  topologySpreadConstraints: []
  # maxUnavailable is 1, unless you set that or minAvailable.
  podDisruptionBudget: { enabled: true }
  # In `from` and `metricsFrom`, no peer means anyone. With no `egress` rule, every outgoing connection is allowed.
  networkPolicy: { enabled: false, from: [], metricsFrom: [], egress: [] }
  serviceAccount: { create: true, name: "" }
  strategy: {}
  runtimeClassName: ""
  hostAliases: []
  dnsPolicy: ""
  dnsConfig: {}
  extraContainers: []

# On OpenShift, set the three IDs to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
# Laid over these: no privilege escalation, a read-only root, and no capability.
containerSecurityContext: {}

monitoring:
  # These two need the Prometheus operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  interval: 60s
  # The job label of the operator's metrics. cert-manager's mixin expects "cert-manager".
  jobName: ""
  # Labels by which Prometheus selects the ServiceMonitor and the rules.
  labels: {}
