# Neutron's QoS.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  policy:
    type: OS::Neutron::QoSPolicy
    metadata: {change: {description: other}}
    properties: {name: {get_param: OS::stack_name}, description: {if: [later, second, first]}}
  limit:
    type: OS::Neutron::QoSBandwidthLimitRule
    metadata: {change: {max_kbps: 5000}}
    properties: {policy: {get_resource: policy}, max_kbps: {if: [later, 2000, 1000]}}
  mark:
    type: OS::Neutron::QoSDscpMarkingRule
    metadata: {change: {dscp_mark: 8}}
    properties: {policy: {get_resource: policy}, dscp_mark: {if: [later, 26, 16]}}
  bandwidth:
    type: OS::Neutron::QoSMinimumBandwidthRule
    metadata: {change: {min_kbps: 1}}
    properties: {policy: {get_resource: policy}, min_kbps: {if: [later, 200, 100]}}
  rate:
    type: OS::Neutron::QoSMinimumPacketRateRule
    metadata: {change: {min_kpps: 1}}
    properties: {policy: {get_resource: policy}, min_kpps: {if: [later, 20, 10]}, direction: any}
  plain: {type: OS::Neutron::QoSPolicy}
  net:
    type: OS::Neutron::Net
    properties: {qos_policy: {if: [later, {get_resource: plain}]}}
  port:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}, qos_policy: {get_resource: plain}}
outputs:
  rule: {value: {get_resource: limit}}
  shown: {value: {get_attr: [limit, show, max_kbps]}}
  rules: {value: {yaql: {data: {get_attr: [policy, rules]}, expression: $.data.type.orderBy($)}}}
  port: {value: {get_attr: [port, qos_policy_id]}}
