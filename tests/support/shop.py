"""A small template with a rolling group and a rule, for the views and the API behind them."""

SHOP = """\
heat_template_version: 2021-04-16
description: A shop.
parameters:
  release: {type: string, default: one}
  size: {type: number, default: 2}
  password: {type: string, default: swordfish, hidden: true}
resources:
  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 2
      max_size: 5
      desired_capacity: {get_param: size}
      rolling_updates: {min_in_service: 1, max_batch_size: 1}
      resource:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: small
          user_data: {get_param: release}
          metadata: {password: {get_param: password}}
  apart:
    type: ATT::Valet::GroupAssignment
    properties: {group_type: diversity, level: rack, resources: [{get_resource: web}]}
outputs:
  release: {value: {get_param: release}}
  password: {value: {get_param: password}}
"""
