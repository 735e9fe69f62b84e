# The alarms that are more than one threshold.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  event:
    type: OS::Aodh::EventAlarm
    metadata: {delete: true}
    properties:
      event_type: {if: [later, compute.instance.update, compute.instance.power_off.*]}
      query: [{field: traits.state, op: eq, value: stopped}]
  composite:
    type: OS::Aodh::CompositeAlarm
    metadata: {delete: true}
    properties:
      composite_rule:
        operator: {if: [later, and, or]}
        rules:
          - &busy
            type: gnocchi_aggregation_by_metrics_threshold
            metrics: [cpu]
            aggregation_method: mean
            comparison_operator: gt
            threshold: 80
          - and: [*busy, {<<: *busy, metrics: [memory]}]
