# A private CA, and a certificate from it for localhost.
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
  usages: [digital signature, cert sign, crl sign]
  commonName: Example Root CA
  duration: 87600h # ten years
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
  name: web
spec:
  secretName: web
  dnsNames: [localhost]
  privateKey: { algorithm: ECDSA }
  issuerRef: { name: root }
