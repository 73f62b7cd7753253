# Prometheus alert rules for Certloom. docs/served.md describes them.
# They expect the metrics' own `namespace` label, so scrape with `honor_labels: true`.
groups:
  - name: certloom
    rules:
      - alert: CertificateNotReady
        expr: max by (namespace, name) (certmanager_certificate_ready_status{condition!="True"}) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Certificate {{ $labels.namespace }}/{{ $labels.name }} is not Ready.
          description: Run `certloom explain -n {{ $labels.namespace }} certificate/{{ $labels.name }}`.

      - alert: CertificateRenewalOverdue
        expr: time() > (max by (namespace, name) (certmanager_certificate_renewal_timestamp_seconds) > 0)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Certificate {{ $labels.namespace }}/{{ $labels.name }} should have been renewed an hour ago.
          description: Run `certloom explain -n {{ $labels.namespace }} certificate/{{ $labels.name }}`.

      # Under a tenth of the lifetime is left, and under a week, so short-lived certificates raise no alarm.
      - alert: CertificateExpiresSoon
        expr: |
          (max by (namespace, name) (certmanager_certificate_not_after_timestamp_seconds) > 0) - time()
            < clamp_max(max by (namespace, name) (
                certmanager_certificate_not_after_timestamp_seconds - certmanager_certificate_not_before_timestamp_seconds
              ) / 10, 7 * 86400)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Certificate {{ $labels.namespace }}/{{ $labels.name }} expires in {{ $value | humanizeDuration }}.
          description: Run `certloom explain -n {{ $labels.namespace }} certificate/{{ $labels.name }}`.

      - alert: ServedCertificateStale
        expr: max by (namespace, name) (certloom_certificate_served_status{condition="False"}) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A server does not present the current certificate of {{ $labels.namespace }}/{{ $labels.name }}.
          description: The Certificate's Served condition names the server. Have it load its files again.

      - alert: ServedCertificateExpiresSoon
        expr: |
          min by (namespace, name) (certloom_certificate_served_expiration_timestamp_seconds) - time()
            < clamp_max(max by (namespace, name) (
                certmanager_certificate_not_after_timestamp_seconds - certmanager_certificate_not_before_timestamp_seconds
              ) / 10, 7 * 86400)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: What is served for {{ $labels.namespace }}/{{ $labels.name }} expires in {{ $value | humanizeDuration }}.
          description: Run `certloom explain -n {{ $labels.namespace }} certificate/{{ $labels.name }}`.

      - alert: ServedCertificateUnchecked
        expr: max by (namespace, name) (certloom_certificate_served_status{condition="Unknown"}) == 1
        for: 6h
        labels:
          severity: info
        annotations:
          summary: What is served for {{ $labels.namespace }}/{{ $labels.name }} cannot be checked.
          description: The Certificate's Served condition says why.

      - alert: IssuerNotReady
        expr: |
          max by (namespace, name) (certmanager_issuer_ready_status{condition!="True"}) == 1
            or max by (name) (certmanager_clusterissuer_ready_status{condition!="True"}) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The issuer {{ $labels.name }} is not Ready, so it renews nothing.
          description: Its Ready condition says why.

      - alert: CertloomHasNoLeader
        expr: absent(certloom_leader == 1)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No replica of Certloom leads, so nothing is renewed.
          description: Look at the operator's Pods and their logs.
