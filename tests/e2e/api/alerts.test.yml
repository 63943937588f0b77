# For `promtool test rules`. The chain `well` and every brief fault must raise nothing.
rule_files: [../../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'ethidx_chain_state{chain="bsc", state="stalled", instance="a"}', values: 0 1 0 1+0x10 }
      - { series: 'ethidx_chain_state{chain="bsc", state="stalled", instance="b"}', values: 0 1 0 1+0x10 }
      - { series: 'ethidx_chain_state{chain="well", state="stalled"}', values: 0+0x13 }
      - { series: 'ethidx_chain_state{chain="well", state="following"}', values: 1+0x13 }
      - { series: 'ethidx_chain_follower_left{chain="base"}', values: 0 1 0 1+0x10 }
      - { series: 'ethidx_chain_follower_left{chain="well"}', values: 0+0x13 }
      - { series: 'ethidx_chain_lag_blocks{chain="bsc"}', values: 0 90 0 90+0x10 }
      - { series: 'ethidx_chain_allowed_lag_blocks{chain="bsc"}', values: 80+0x13 }
      - { series: 'ethidx_chain_following{chain="bsc"}', values: 1+0x13 }
      - { series: 'ethidx_chain_lag_blocks{chain="well"}', values: 80+0x13 }
      - { series: 'ethidx_chain_allowed_lag_blocks{chain="well"}', values: 80+0x13 }
      - { series: 'ethidx_chain_following{chain="well"}', values: 1+0x13 }
      - { series: 'ethidx_chain_lag_blocks{chain="bounded"}', values: 5000+0x13 }
      - { series: 'ethidx_chain_allowed_lag_blocks{chain="bounded"}', values: 5+0x13 }
      - { series: 'ethidx_chain_following{chain="bounded"}', values: 0+0x13 }
      - { series: 'ethidx_dead_tasks{chain="bsc"}', values: 0 3 0 3+0x10 }
      - { series: 'ethidx_dead_tasks{chain="well"}', values: 0+0x13 }
      - { series: 'ethidx_stuck_projections{chain="bsc"}', values: 0 1 0 1+0x10 }
      - { series: 'ethidx_stuck_projections{chain="well"}', values: 0+0x13 }
      - { series: 'ethidx_stuck_outputs{chain="bsc"}', values: 0 1 0 1+0x10 }
      - { series: 'ethidx_stuck_outputs{chain="well"}', values: 0+0x13 }
      - { series: 'ethidx_rpc_state{chain="bsc", rpc="liar", state="quarantined"}', values: 0 0 0 0 1+0x9 }
      - { series: 'ethidx_rpc_state{chain="well", rpc="honest", state="ready"}', values: 1+0x13 }
      - { series: 'up{job="ethidx", instance="a"}', values: 1 0 1 0+0x10 }
      - { series: 'up{job="other", instance="b"}', values: 0+0x13 }
    promql_expr_test:
      - { expr: 'max_over_time(ALERTS{alertstate="firing"}[3m])', eval_time: 3m, exp_samples: [] }
      - expr: 'count by (alertname, chain) (ALERTS{alertstate="firing"})'
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="EthidxStalled", chain="bsc"}', value: 1 }
          - { labels: '{alertname="EthidxFollowerEnded", chain="base"}', value: 1 }
          - { labels: '{alertname="EthidxLagging", chain="bsc"}', value: 1 }
          - { labels: '{alertname="EthidxDeadTasks", chain="bsc"}', value: 1 }
          - { labels: '{alertname="EthidxProjectionStuck", chain="bsc"}', value: 1 }
          - { labels: '{alertname="EthidxOutputStuck", chain="bsc"}', value: 1 }
          - { labels: '{alertname="EthidxEndpointLied", chain="bsc"}', value: 1 }
          - { labels: '{alertname="EthidxDown"}', value: 1 }
    alert_rule_test:
      - alertname: EthidxLagging
        eval_time: 10m
        exp_alerts:
          - exp_labels: { chain: bsc, severity: warning }
            exp_annotations: { summary: bsc is 90 blocks behind its head }
