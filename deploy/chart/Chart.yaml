apiVersion: v2
name: certloom
description: Issues, renews, distributes and serves TLS certificates
type: application
version: 0.1.0
appVersion: 0.1.0
# The CRDs use the IP functions of CEL.
kubeVersion: ">=1.31.0-0"
