# HTTPS for whatever listens on 127.0.0.1:3000.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
spec:
  ingressClassName: haproxy
  tls:
    - hosts: [localhost]
      secretName: web
  rules:
    - host: localhost
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: web
                port: { number: 80 }
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports:
    - { name: http, port: 80 }
---
# On a cluster, Kubernetes writes this from the Service's Pods.
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: web
  labels:
    kubernetes.io/service-name: web
addressType: IPv4
ports:
  - { name: http, port: 3000 }
endpoints:
  - addresses: [127.0.0.1]
