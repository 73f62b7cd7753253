# What the issuer needs on a cluster, for the service account http-issuer in namespace cert-manager.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: http-issuer
  namespace: cert-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: http-issuer
rules:
  - apiGroups: [http-ca.example.com]
    resources: [httpissuers, httpclusterissuers]
    verbs: [get, list, watch]
  - apiGroups: [http-ca.example.com]
    resources: [httpissuers/status, httpclusterissuers/status]
    verbs: [patch]
  - apiGroups: [cert-manager.io]
    resources: [certificaterequests]
    verbs: [get, list, watch]
  - apiGroups: [cert-manager.io]
    resources: [certificaterequests/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The rest is for CertificateSigningRequests.
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/status]
    verbs: [patch]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [httpissuers.http-ca.example.com/*, httpclusterissuers.http-ca.example.com/*]
    verbs: [sign]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: http-issuer
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: http-issuer }
subjects:
  - { kind: ServiceAccount, name: http-issuer, namespace: cert-manager }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: http-issuer-lease
  namespace: cert-manager
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: http-issuer-lease
  namespace: cert-manager
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: http-issuer-lease }
subjects:
  - { kind: ServiceAccount, name: http-issuer, namespace: cert-manager }
---
# Lets Certloom's approver approve requests for these issuers. The subject is the operator's own account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: http-issuer-approval
rules:
  - apiGroups: [cert-manager.io]
    resources: [signers]
    resourceNames: [httpissuers.http-ca.example.com/*, httpclusterissuers.http-ca.example.com/*]
    verbs: [approve]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: http-issuer-approval
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: http-issuer-approval }
subjects:
  - { kind: ServiceAccount, name: certloom, namespace: cert-manager }
