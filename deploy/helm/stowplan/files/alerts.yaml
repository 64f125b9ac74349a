# Prometheus alert rules. Every web pod gives the same numbers, so each rule takes one of them.
groups:
  - name: stowplan-server
    rules:
      - alert: StowplanDown
        expr: max(up{job="stowplan"}) == 0 or absent(up{job="stowplan"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Stowplan cannot be scraped. The server or its database is down, or the token has ended.
      - alert: StowplanJobsWait
        expr: max by (queue) (stowplan_queue_wait_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Stowplan's {{ $labels.queue }} have waited for {{ $value | humanizeDuration }}. Check the workers, or add some."
      - alert: StowplanImportFails
        expr: max by (cluster) (stowplan_cluster_stale) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Live imports of {{ $labels.cluster }} fail, so its other numbers are old."
  - name: stowplan-capacity
    rules:
      - alert: StowplanPoolFillsUp
        expr: min by (cluster, pool, category) (stowplan_pool_days_until_full) < 14
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: 'Pool {{ $labels.pool }} of {{ $labels.cluster }} runs out of {{ $labels.category | toUpper }}s in {{ $value | printf "%.0f" }} days.'
      - alert: StowplanShapeHasNoRoom
        # A new snapshot has no count for a moment, which must not start the wait again.
        expr: |
          max by (cluster, shape) (last_over_time(stowplan_shape_headroom[10m])) == 0
          and max by (cluster, shape) (last_over_time(stowplan_shape_headroom_exact[10m])) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Not one more {{ $labels.shape }} fits in {{ $labels.cluster }}."
      - alert: StowplanQueueIsSlow
        expr: max by (cluster, cluster_queue) (stowplan_longest_wait_seconds) > 6 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A job in queue {{ $labels.cluster_queue }} of {{ $labels.cluster }} has waited for {{ $value | humanizeDuration }}."
      - alert: StowplanWatchNeedsAttention
        expr: max by (cluster, id, scenario, verdict) (stowplan_watched_scenario{verdict=~"does-not-fit|failed"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The watched scenario {{ $labels.scenario }} on {{ $labels.cluster }}: {{ $labels.verdict }}."
