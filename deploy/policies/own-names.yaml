# A namespace gets certificates for its own Service names and SPIFFE IDs, for at most 90 days, and no CA.
# Everything else is denied until another policy allows it. docs/guides/policy.md shows how to roll it out.
# If your cluster domain or trust domain is not cluster.local, replace that in the rules.
apiVersion: policy.cert-manager.io/v1alpha1
kind: CertificateRequestPolicy
metadata:
  name: own-names
  annotations:
    certloom.dev/assume-default-duration: "true"
spec:
  selector:
    issuerRef: {}
  allowed:
    # NAME and NAME.NAMESPACE are left out. The first is the same in every namespace, and the second
    # would give a namespace called "com" every name in that domain.
    dnsNames:
      validations:
        - rule: self.endsWith('.' + cr.namespace + '.svc') || self.endsWith('.' + cr.namespace + '.svc.cluster.local')
          message: a name must end in .NAMESPACE.svc or .NAMESPACE.svc.cluster.local
        # A server that reads a client's names as one text would find two in "bank.test, DNS:a.shop.svc".
        - rule: self.matches('^[-_*.a-zA-Z0-9]+$')
          message: a name must be a host name
    commonName:
      # A server may take the common name for a user's name, so it must look like a host's.
      validations:
        - rule: self.endsWith('.' + cr.namespace + '.svc') || self.endsWith('.' + cr.namespace + '.svc.cluster.local')
          message: the common name must end in .NAMESPACE.svc or .NAMESPACE.svc.cluster.local, or be left out
        - rule: self.matches('^[-*.a-z0-9]+$')
          message: the common name must be a host name in lower case
    uris:
      validations:
        - rule: self.startsWith('spiffe://cluster.local/ns/' + cr.namespace + '/sa/') && self.matches('^spiffe://[^/]+/ns/[^/]+/sa/[a-z0-9][-.a-z0-9]*$')
          message: a URI must be spiffe://cluster.local/ns/NAMESPACE/sa/NAME
    usages: [digital signature, signing, key encipherment, key agreement, server auth, client auth]
  constraints:
    maxDuration: 2160h
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: certloom-policy:own-names
rules:
  - apiGroups: [policy.cert-manager.io]
    resources: [certificaterequestpolicies]
    resourceNames: [own-names]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: certloom-policy:own-names
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: certloom-policy:own-names
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
