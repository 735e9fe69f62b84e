heat_template_version: 2018-08-31
description: A scaling group whose members each have a rack of their own.

parameters:
  release: {type: string, default: "1"}
  size: {type: number, default: 2}
  metadata: {type: json, default: {}}

resources:
  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: {get_param: size}
      max_size: 3
      rolling_updates: {min_in_service: 1, max_batch_size: 1}
      resource:
        type: OS::Nova::Server
        properties:
          flavor: m1.tiny
          image: cirros
          networks: [{network: private}]
          metadata: {get_param: metadata}
          user_data: {get_param: release}
  apart:
    type: ATT::Valet::GroupAssignment
    properties: {group_type: diversity, level: rack, resources: [{get_resource: web}]}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
