groups:
  # Servers that share a PostgreSQL give the same figures, so these take the greatest.
  - name: requal
    rules:
      - alert: RequalServerDown
        expr: up{job="requal"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The requal server at {{ $labels.instance }} does not answer."
      - alert: RequalServerNotReady
        expr: requal_server_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The requal server at {{ $labels.instance }} cannot store anything. See its /readyz."
      - alert: RequalBreakerOpen
        expr: max by (cluster) (requal_server_breakers_open) > 0
        labels: {severity: critical}
        annotations:
          summary: "Automatic repairs have stopped in {{ $labels.cluster }}. See `requal breaker show`."
      - alert: RequalSchedulerLost
        expr: max by (cluster) (requal_server_schedulers_lost) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "requal cannot see the scheduler of {{ $labels.cluster }}. See `requal cluster list`."
      - alert: RequalRepairsAwaitApproval
        expr: max by (cluster) (sum by (cluster, instance) (requal_server_repairs{held_by="consent"})) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Repairs in {{ $labels.cluster }} have waited an hour for a person. See `requal repair list`."
      - alert: RequalManyNodesOut
        expr: max by (cluster) (requal_server_nodes_out > 1 and requal_server_nodes_out / requal_server_nodes > 0.05)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes of {{ $labels.cluster }} are out for repair, which is over 5%."
  - name: requal-agent
    rules:
      - alert: RequalAgentDown
        expr: up{job="requal-agent"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The requal agent at {{ $labels.instance }} does not answer."
      - alert: RequalAgentSilent
        expr: time() - requal_agent_heartbeat_timestamp_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: "The agent of {{ $labels.node }} has made no report for 10 min."
      - alert: RequalAgentNotDelivering
        expr: requal_agent_delivering == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The server does not get the reports of {{ $labels.node }}."
      - alert: RequalNodeNeedsRepair
        expr: requal_alert{action!="none"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} has {{ $labels.name }}, which calls for a {{ $labels.action }}."
      - alert: RequalNodeDegraded
        expr: requal_unmapped_alerts > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has a fault that no repair mends. See `requal check` there."
