apiVersion: v1
kind: Secret
metadata:
  name: demo-ca-token
stringData:
  token: demo
---
apiVersion: http-ca.example.com/v1
kind: HttpIssuer
metadata:
  name: demo
spec:
  url: http://127.0.0.1:8700
  tokenSecretName: demo-ca-token
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: shop
spec:
  secretName: shop-tls
  dnsNames: [shop.example.test]
  privateKey:
    algorithm: ECDSA
  issuerRef:
    group: http-ca.example.com
    kind: HttpIssuer
    name: demo
