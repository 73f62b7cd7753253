# A private CA in three steps: a root signs an intermediate, and that signs a server's certificate.
# These are ordinary cert-manager manifests, so `kubectl apply` takes them too.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: self-signed
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: root
spec:
  secretName: root
  isCA: true
  commonName: Example Root CA
  duration: 87600h # ten years
  usages: [digital signature, cert sign, crl sign]
  privateKey: { algorithm: ECDSA }
  issuerRef: { name: self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: root
spec:
  ca: { secretName: root }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: intermediate
spec:
  secretName: intermediate
  isCA: true
  commonName: Example Intermediate CA
  duration: 43800h # five years
  usages: [digital signature, cert sign, crl sign]
  privateKey: { algorithm: ECDSA }
  issuerRef: { name: root }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: intermediate
spec:
  ca: { secretName: intermediate }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: web
spec:
  secretName: web
  dnsNames: [localhost, web.example.test]
  ipAddresses: [127.0.0.1]
  usages: [digital signature, server auth]
  privateKey: { algorithm: ECDSA }
  issuerRef: { name: intermediate }
