# Example alerts for Prometheus. Every ethidx process reports the whole database, hence each `max by`.
groups:
  - name: ethidx
    rules:
      - alert: EthidxStalled
        expr: max by (chain) (ethidx_chain_state{state=~"stalled|forked"}) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.chain }} is stalled or forked; `ethidx status` says why"

      - alert: EthidxFollowerEnded
        expr: max by (chain) (ethidx_chain_follower_left) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Nothing follows {{ $labels.chain }} any more"

      - alert: EthidxLagging
        expr: >
          max by (chain) ((ethidx_chain_lag_blocks > ethidx_chain_allowed_lag_blocks) and ethidx_chain_following == 1)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.chain }} is {{ $value }} blocks behind its head"

      - alert: EthidxDeadTasks
        expr: max by (chain) (ethidx_dead_tasks) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.chain }} has {{ $value }} dead tasks; mend the cause, then retry them"

      - alert: EthidxProjectionStuck
        expr: max by (chain) (ethidx_stuck_projections) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "A projection of {{ $labels.chain }} cannot go on; `ethidx status` says why"

      - alert: EthidxOutputStuck
        expr: max by (chain) (ethidx_stuck_outputs) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A webhook or the archive of {{ $labels.chain }} cannot go on; `ethidx status` says why"

      - alert: EthidxEndpointLied
        expr: max by (chain, rpc) (ethidx_rpc_state{state="quarantined"}) == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.rpc }} gave a reply for {{ $labels.chain }} that cannot be true"

      - alert: EthidxDown
        expr: up{job="ethidx"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "ethidx at {{ $labels.instance }}, or its database, does not answer"
