# For `promtool test rules`. In each case one series is sick, and the others must stay quiet.
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'requal_server_ready{instance="a"}', values: 0x9}
      - {series: 'requal_server_ready{instance="b"}', values: 1x9}
    alert_rule_test:
      - {alertname: RequalServerNotReady, eval_time: 1m}
      - alertname: RequalServerNotReady
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: "The requal server at a cannot store anything. See its /readyz."
  - interval: 1m
    input_series:
      - {series: 'up{job="requal",instance="a"}', values: 0x9}
      - {series: 'up{job="requal",instance="b"}', values: 1x9}
      - {series: 'up{job="other",instance="c"}', values: 0x9}
    alert_rule_test:
      - {alertname: RequalServerDown, eval_time: 4m}
      - alertname: RequalServerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: requal, instance: a, severity: critical}
            exp_annotations:
              summary: "The requal server at a does not answer."
  - interval: 1m
    input_series:
      - {series: 'requal_server_breakers_open{cluster="a",instance="one"}', values: 0 1}
      - {series: 'requal_server_breakers_open{cluster="a",instance="two"}', values: 0 1}
      - {series: 'requal_server_breakers_open{cluster="b",instance="one"}', values: 0 0}
    alert_rule_test:
      - {alertname: RequalBreakerOpen, eval_time: 0m}
      - alertname: RequalBreakerOpen
        eval_time: 1m
        exp_alerts:
          - exp_labels: {cluster: a, severity: critical}
            exp_annotations:
              summary: "Automatic repairs have stopped in a. See `requal breaker show`."
  - interval: 1m
    input_series:
      - {series: 'requal_server_schedulers_lost{cluster="a"}', values: 1x9}
      - {series: 'requal_server_schedulers_lost{cluster="b"}', values: 1 1 0x7}
    alert_rule_test:
      - {alertname: RequalSchedulerLost, eval_time: 4m}
      - alertname: RequalSchedulerLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {cluster: a, severity: critical}
            exp_annotations:
              summary: "requal cannot see the scheduler of a. See `requal cluster list`."
  - interval: 1m
    input_series:
      - {series: 'requal_server_repairs{cluster="a",held_by="consent"}', values: 1x60}
      - {series: 'requal_server_repairs{cluster="b",held_by="shadow"}', values: 1x60}
    alert_rule_test:
      - {alertname: RequalRepairsAwaitApproval, eval_time: 59m}
      - alertname: RequalRepairsAwaitApproval
        eval_time: 60m
        exp_alerts:
          - exp_labels: {cluster: a, severity: warning}
            exp_annotations:
              summary: "Repairs in a have waited an hour for a person. See `requal repair list`."
  - interval: 1m
    input_series:
      - {series: 'requal_server_nodes_out{cluster="a"}', values: 6x30}
      - {series: 'requal_server_nodes{cluster="a"}', values: 100x30}
      - {series: 'requal_server_nodes_out{cluster="large"}', values: 6x30}
      - {series: 'requal_server_nodes{cluster="large"}', values: 1000x30}
      - {series: 'requal_server_nodes_out{cluster="small"}', values: 1x30}
      - {series: 'requal_server_nodes{cluster="small"}', values: 4x30}
    alert_rule_test:
      - {alertname: RequalManyNodesOut, eval_time: 29m}
      - alertname: RequalManyNodesOut
        eval_time: 30m
        exp_alerts:
          - exp_labels: {cluster: a, severity: warning}
            exp_annotations:
              summary: "6 nodes of a are out for repair, which is over 5%."
  - interval: 1m
    input_series:
      - {series: 'up{job="requal-agent",instance="a"}', values: 0x10}
      - {series: 'up{job="requal-agent",instance="b"}', values: 0x5 1x5}
    alert_rule_test:
      - {alertname: RequalAgentDown, eval_time: 9m}
      - alertname: RequalAgentDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: requal-agent, instance: a, severity: warning}
            exp_annotations:
              summary: "The requal agent at a does not answer."
  - interval: 1m
    input_series:
      - {series: 'requal_agent_heartbeat_timestamp_seconds{node="a"}', values: 0x11}
      - {series: 'requal_agent_heartbeat_timestamp_seconds{node="b"}', values: 0+60x11}
    alert_rule_test:
      - {alertname: RequalAgentSilent, eval_time: 10m}
      - alertname: RequalAgentSilent
        eval_time: 11m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: "The agent of a has made no report for 10 min."
  - interval: 1m
    input_series:
      - {series: 'requal_agent_delivering{node="a"}', values: 0x10}
      - {series: 'requal_agent_delivering{node="b"}', values: 1x10}
    alert_rule_test:
      - {alertname: RequalAgentNotDelivering, eval_time: 9m}
      - alertname: RequalAgentNotDelivering
        eval_time: 10m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: "The server does not get the reports of a."
  - interval: 1m
    input_series:
      - {series: 'requal_alert{node="a",name="xid-79",action="migrate"}', values: _ 1}
      - {series: 'requal_alert{node="b",name="xid-13",action="none"}', values: 1 1}
    alert_rule_test:
      - {alertname: RequalNodeNeedsRepair, eval_time: 0m}
      - alertname: RequalNodeNeedsRepair
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: a, name: xid-79, action: migrate, severity: critical}
            exp_annotations:
              summary: "a has xid-79, which calls for a migrate."
  - interval: 1m
    input_series:
      - {series: 'requal_unmapped_alerts{node="a"}', values: 1x30}
      - {series: 'requal_unmapped_alerts{node="b"}', values: 0x30}
    alert_rule_test:
      - {alertname: RequalNodeDegraded, eval_time: 29m}
      - alertname: RequalNodeDegraded
        eval_time: 30m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: "a has a fault that no repair mends. See `requal check` there."
