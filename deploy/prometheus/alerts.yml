# Alert rules for BraidMQ. They take each cluster to be one Prometheus job, and the jobs' names to start with
# "braidmq". docs/monitoring.md says what to do about each.
groups:
  - name: braidmq-cluster
    rules:
      - alert: BraidMQUnreachable
        expr: up{job=~"braidmq.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Prometheus cannot scrape {{ $labels.instance }}."
      - alert: BraidMQNodeDown
        expr: max by (job) (braidmq_nodes_down) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} of the nodes of {{ $labels.job }} are down."
      - alert: BraidMQEtcdUnreachable
        expr: braidmq_etcd_unreachable > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach etcd, so no leader can be elected."
      - alert: BraidMQPartitionsOffline
        expr: max by (job) (braidmq_offline_partitions) > 0 or max by (job) (braidmq_offline_groups) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Partitions of {{ $labels.job }} have no leader, so their reads and writes fail."
      - alert: BraidMQPartitionsRefuseWrites
        expr: max by (job) (braidmq_under_min_isr_partitions) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.job }} have too few replicas in sync to take writes."
      - alert: BraidMQPartitionsUnderReplicated
        expr: max by (job) (braidmq_under_replicated_partitions) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.job }} have a replica out of sync."

  - name: braidmq-storage
    rules:
      - alert: BraidMQDiskFull
        expr: braidmq_disk_full > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} refuses writes for lack of disk space."
      - alert: BraidMQDiskLow
        expr: braidmq_disk_free_bytes / braidmq_disk_size_bytes < 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the disk of {{ $labels.instance }} is free."
      - alert: BraidMQDiskFilling
        expr: predict_linear(braidmq_disk_free_bytes[1h], 24 * 3600) < 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "At this pace the disk of {{ $labels.instance }} is full within a day."
      - alert: BraidMQDataDamaged
        expr: braidmq_damaged_files > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} files on {{ $labels.instance }} fail their checksums."
      - alert: BraidMQWritesFailed
        expr: braidmq_failed_logs > 0
        labels: { severity: critical }
        annotations:
          summary: "The disk of {{ $labels.instance }} failed a write, and {{ $value }} logs take no more."
      - alert: BraidMQSyncsSlow
        expr: histogram_quantile(0.99, rate(braidmq_sync_latency_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One sync in a hundred on {{ $labels.instance }} takes {{ $value | humanizeDuration }} or more."
      - alert: BraidMQMirrorBehind
        expr: braidmq_mirror_lag_seconds > 60 and braidmq_mirror_lag_bytes > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The mirror of {{ $labels.instance }} is {{ $value | humanizeDuration }} behind."

  - name: braidmq-consumers
    rules:
      - alert: BraidMQGroupBehind
        expr: max by (job, group) (braidmq_consumer_group_lag_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The group {{ $labels.group }} is {{ $value | humanizeDuration }} behind."
      - alert: BraidMQQueueBehind
        expr: max by (job, vhost, queue) (braidmq_queue_lag_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The queue {{ $labels.queue }} is {{ $value | humanizeDuration }} behind."
      - alert: BraidMQQueueUnattended
        expr: >-
          max by (job, vhost, queue) (braidmq_queue_messages_ready) > 10000
          and max by (job, vhost, queue) (braidmq_queue_consumers) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The queue {{ $labels.queue }} holds {{ $value | humanize }} messages, and has no consumer."
      - alert: BraidMQQueuesHeldUp
        expr: braidmq_queues_held_up > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} queues on {{ $labels.instance }} cannot deliver, or pass on their dead letters."
      # Expiry and rejection are left out: applications ask for those.
      - alert: BraidMQQueuesDropping
        expr: sum by (job, reason) (rate(braidmq_queues_dropped_total{reason=~"maxlen|delivery_limit"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Queues drop or dead-letter {{ $value | humanize }} messages a second ({{ $labels.reason }})."
      - alert: BraidMQMqttDropping
        expr: sum by (job, reason) (rate(braidmq_mqtt_dropped_total{reason=~"slow|too_large|not_stored"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "MQTT drops {{ $value | humanize }} messages a second ({{ $labels.reason }})."

  - name: braidmq-node
    rules:
      - alert: BraidMQEngineSaturated
        expr: rate(braidmq_engine_busy_seconds_total[5m]) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The engine's thread on {{ $labels.instance }} is busy {{ $value | humanizePercentage }} of the time."
      - alert: BraidMQCertificateExpiring
        expr: braidmq_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.instance }} for {{ $labels.audience }} expires in {{ $value | humanizeDuration }}."
