heat_template_version: 2018-08-31
description: Two groups, and no server.

parameters:
  count: {type: number, default: 2}

resources:
  net: {type: OS::Neutron::Net}
  racks:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: OS::Neutron::Port
        properties: {network: {get_resource: net}, name: port-%index%}
  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      resource: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1

outputs:
  size: {value: {get_attr: [web, current_size]}}
