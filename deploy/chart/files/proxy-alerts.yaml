# Prometheus alert rules for Certloom's proxy. docs/guides/ingress-traffic.md describes them.
# They expect the metrics' own `namespace` and `service` labels, so scrape with `honor_labels: true`.
groups:
  - name: certloom-proxy
    rules:
      - alert: RouteHasErrors
        expr: |
          (sum by (namespace, kind, route, service) (rate(certloom_proxy_requests_total{code="5xx"}[5m])) > 0.01)
            / sum by (namespace, kind, route, service) (rate(certloom_proxy_requests_total[5m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.route }} answers {{ $value | humanizePercentage }} of its requests with 5xx."
          description: Read the logs of the Service's Pods, and the proxy's access log.

      - alert: RouteHasNoEndpoint
        expr: max by (namespace, kind, route, service) (certloom_proxy_healthy_endpoints) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.route }} has no healthy endpoint."
          description: Read its Events, which say if it is closed. Then see whether its Service has ready Pods.

      - alert: ProxyUpdateFails
        expr: haproxyingress_update_success == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: HAProxy on {{ $labels.instance }} refuses its new configuration, and serves an older one.
          description: The log of `certloom ingress` gives HAProxy's reason.
