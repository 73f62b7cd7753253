apiVersion: v2
name: certloom
description: Issues, renews, distributes and serves TLS certificates
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
