# For `promtool test rules`.
rule_files: [../../deploy/helm/stowplan/files/alerts.yaml]
tests:
  - name: the server
    interval: 1m
    input_series:
      - {series: 'up{job="stowplan", instance="a"}', values: 1x10 0x10 stale}
      - {series: 'up{job="stowplan", instance="b"}', values: 0x21 stale}
      - {series: 'stowplan_queue_wait_seconds{queue="runs"}', values: 0+60x30}
      - {series: 'stowplan_queue_wait_seconds{queue="imports"}', values: 0x30}
      - {series: 'stowplan_cluster_stale{cluster="prod"}', values: 1x40}
      - {series: 'stowplan_cluster_stale{cluster="flaky"}', values: 1x20 0 1x20}
    alert_rule_test:
      - {alertname: StowplanDown, eval_time: 10m}
      - alertname: StowplanDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: &unreachable
              summary: Stowplan cannot be scraped. The server or its database is down, or the token has ended.
      - alertname: StowplanDown
        eval_time: 40m
        exp_alerts:
          - {exp_labels: {severity: critical, job: stowplan}, exp_annotations: *unreachable}
      - alertname: StowplanJobsWait
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, queue: runs}
            exp_annotations: {summary: "Stowplan's runs have waited for 20m 0s. Check the workers, or add some."}
      - alertname: StowplanImportFails
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod}
            exp_annotations: {summary: "Live imports of prod fail, so its other numbers are old."}

  - name: capacity, as two web pods report it
    interval: 1m
    input_series:
      - {series: 'stowplan_pool_days_until_full{instance="a", cluster="prod", pool="h100", category="gpu"}', values: 9.2x70}
      - {series: 'stowplan_pool_days_until_full{instance="b", cluster="prod", pool="h100", category="gpu"}', values: 9.2x70}
      - {series: 'stowplan_pool_days_until_full{cluster="prod", pool="l4", category="gpu"}', values: 90x70}
      - {series: 'stowplan_shape_headroom{cluster="prod", shape="trainer"}', values: 0x30 stale 0x40}
      - {series: 'stowplan_shape_headroom_exact{cluster="prod", shape="trainer"}', values: 1x30 stale 1x40}
      - {series: 'stowplan_shape_headroom{cluster="prod", shape="unknown"}', values: 0x70}
      - {series: 'stowplan_shape_headroom_exact{cluster="prod", shape="unknown"}', values: 0x70}
      - {series: 'stowplan_longest_wait_seconds{cluster="prod", cluster_queue="research"}', values: 25200x70}
      - {series: 'stowplan_longest_wait_seconds{cluster="prod", cluster_queue="serving"}', values: 60x70}
      - {series: 'stowplan_watched_scenario{cluster="prod", id="1", scenario="Drain", verdict="does-not-fit"}', values: 1x70}
      - {series: 'stowplan_watched_scenario{cluster="prod", id="2", scenario="Train", verdict="fits"}', values: 1x70}
    alert_rule_test:
      - alertname: StowplanPoolFillsUp
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, pool: h100, category: gpu}
            exp_annotations: {summary: Pool h100 of prod runs out of GPUs in 9 days.}
      - alertname: StowplanShapeHasNoRoom
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, shape: trainer}
            exp_annotations: {summary: Not one more trainer fits in prod.}
      - alertname: StowplanQueueIsSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, cluster_queue: research}
            exp_annotations: {summary: A job in queue research of prod has waited for 7h 0m 0s.}
      - alertname: StowplanWatchNeedsAttention
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, id: "1", scenario: Drain, verdict: does-not-fit}
            exp_annotations: {summary: "The watched scenario Drain on prod: does-not-fit."}
