# Prometheus alert rules for Certloom. docs/guides/monitoring.md describes them.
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

      - alert: CertificateHasProblem
        expr: |
          max by (namespace, name, reason) (certloom_certificate_health{health="problem"})
            unless on (namespace, name) (certmanager_certificate_ready_status{condition!="True"} == 1)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Certificate {{ $labels.namespace }}/{{ $labels.name }} is Ready, but has the problem {{ $labels.reason }}.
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

      - alert: CertloomIsStuck
        expr: max by (instance) (certloom_stalled) == 1
        labels:
          severity: critical
        annotations:
          summary: The replica {{ $labels.instance }} of Certloom has found its work stuck.
          description: Its log names the object. Restart it, if no liveness probe does.

      - alert: CertloomQueueIsStuck
        expr: max by (controller) (certloom_workqueue_oldest_item_age_seconds) > 1800
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An object has waited {{ $value | humanizeDuration }} for the controller {{ $labels.controller }}.
          description: Look at the operator's log, and at whether it or the API server is short of CPU.

      - alert: AcmeRateLimited
        expr: sum by (host) (increase(certmanager_http_acme_client_request_count{status="429"}[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: The ACME server {{ $labels.host }} has refused a request for a rate limit.
          description: Run `certloom status -A` to see who waits. Do not delete or renew, which uses up more of the limit.

  - name: certloom-trust
    rules:
      - alert: CANeedsRenewal
        expr: min by (namespace, name) (certloom_ca_expiration_timestamp_seconds{renewal!="automatic"}) - time() < 21 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The CA of {{ with $labels.namespace }}Issuer {{ . }}/{{ else }}ClusterIssuer {{ end }}{{ $labels.name }} has {{ $value | humanizeDuration }} left, and nothing renews it.
          description: Put a new CA into its Secret, or mend the Certificate that keeps it.

      - alert: CAExpiresSoon
        expr: |
          min by (namespace, name) (
            certloom_ca_expiration_timestamp_seconds - time() < clamp_max(
              (certloom_ca_expiration_timestamp_seconds - certloom_ca_not_before_timestamp_seconds) / 10,
              7 * 86400
            )
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The CA of {{ with $labels.namespace }}Issuer {{ . }}/{{ else }}ClusterIssuer {{ end }}{{ $labels.name }} has {{ $value | humanizeDuration }} left.
          description: Every certificate that it signed stops working then. Replace it.

      - alert: RotationBlocked
        expr: min by (namespace, name) (certloom_rotation_started_timestamp_seconds{step="Blocked"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The CA rotation of {{ with $labels.namespace }}Issuer {{ . }}/{{ else }}ClusterIssuer {{ end }}{{ $labels.name }} is blocked.
          description: The issuer's Rotating condition names the cause.

      - alert: RotationTakesLong
        expr: time() - min by (namespace, name) (certloom_rotation_started_timestamp_seconds{step!="Blocked"}) > 7 * 86400
        labels:
          severity: warning
        annotations:
          summary: The CA rotation of {{ with $labels.namespace }}Issuer {{ . }}/{{ else }}ClusterIssuer {{ end }}{{ $labels.name }} began {{ $value | humanizeDuration }} ago.
          description: The issuer's Rotating condition says what it waits for.

      - alert: BundleNotSynced
        expr: max by (name) (certloom_bundle_synced_status{condition!="True"}) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Bundle {{ $labels.name }} is not synced, so its targets do not get new roots.
          description: Its Synced condition says why.

      - alert: SecretSyncNotReady
        expr: max by (name) (certloom_secretsync_ready_status{condition!="True"}) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: SecretSync {{ $labels.name }} cannot keep all its copies current.
          description: Its status lists the conflicts, the failures and the missing sources.

  - name: certloom-inventory
    rules:
      - alert: UnmanagedCertificateNeedsRenewal
        expr: min by (kind, namespace, name) (certloom_inventory_expiration_timestamp_seconds) - time() < 21 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A certificate in {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} has {{ $value | humanizeDuration }} left, and nothing renews it.
          description: Run `certloom inventory --unmanaged` to see who uses it. Replace it, or remove it.

      # It ends a day after the expiry: by then the certificate is unused, or the outage is known.
      - alert: UnmanagedCertificateExpiresSoon
        expr: |
          min by (kind, namespace, name) (
            certloom_inventory_expiration_timestamp_seconds - time() > -86400 < clamp_max(
              (certloom_inventory_expiration_timestamp_seconds - certloom_inventory_not_before_timestamp_seconds) / 10,
              7 * 86400
            )
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A certificate in {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} has {{ $value | humanizeDuration }} left.
          description: Run `certloom inventory --unmanaged` to see who uses it. Replace it, or remove it.

  - name: certloom-authority
    rules:
      # increase() cannot see a namespace's first denial, with which its series begins.
      - alert: CertificateRequestsDenied
        expr: |
          sum by (namespace) (
            increase(certloom_policy_denials_total{enforced="true"}[1h]) > 0
              or (certloom_policy_denials_total{enforced="true"} unless certloom_policy_denials_total{enforced="true"} offset 1h)
          )
        labels:
          severity: info
        annotations:
          summary: Policies have denied a CertificateRequest in {{ $labels.namespace }}.
          description: Run `certloom history -n {{ $labels.namespace }}`.

      - alert: CertificateRequestsAwaitPolicy
        expr: max by (namespace) (certloom_policy_waiting_requests) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: CertificateRequests in {{ $labels.namespace }} wait for a policy.
          description: Run `certloom status -n {{ $labels.namespace }}`.

      - alert: RevocationFailed
        expr: max(certloom_revocation_requests) > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: A certificate that is to be revoked is still valid.
          description: Run `kubectl get certificaterevocations -A`.

      - alert: HistoryFailing
        expr: max(certloom_history_failing) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The history of issued certificates cannot be stored.
          description: The operator's log says why.

      - alert: HistoryIsFull
        expr: sum(increase(certloom_history_evicted_entries_total[1h])) > 0
        labels:
          severity: info
        annotations:
          summary: The history drops entries early, to keep within its size.
          description: Give it more room, or keep its entries from the log.

      - alert: CRLExpiresSoon
        expr: |
          min by (namespace, name) (
            certloom_crl_next_update_timestamp_seconds - time()
              < (certloom_crl_next_update_timestamp_seconds - certloom_crl_this_update_timestamp_seconds) / 3
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A CRL of {{ with $labels.namespace }}Issuer {{ . }}/{{ else }}ClusterIssuer {{ end }}{{ $labels.name }} has {{ $value | humanizeDuration }} left, and has not been signed anew.
          description: Clients that check it then refuse every certificate of this CA. Check that the CA's key can sign.

      - alert: RevocationNotPublished
        expr: max by (namespace, name) (certloom_crl_unpublished_revocations) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: A revoked certificate is missing from the CRL of {{ with $labels.namespace }}Issuer {{ . }}/{{ else }}ClusterIssuer {{ end }}{{ $labels.name }}.
          description: Check that the CA's key can sign.
