heat_template_version: rocky
description: A scaling group with alarms, and a database that only production has.

parameters:
  stage: {type: string, default: test, constraints: [{allowed_values: [test, production]}]}
  flavor: {type: string, default: m1.small}
  password: {type: string, default: swordfish, hidden: true}

conditions:
  in_production: {equals: [{get_param: stage}, production]}

resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.9.0.0/24, dns_nameservers: [10.9.0.2]}
  apart:
    type: OS::Nova::ServerGroup
    properties: {policies: [soft-anti-affinity]}

  database_handle: {type: OS::Heat::SwiftSignalHandle, condition: in_production}
  database:
    type: OS::Nova::Server
    condition: in_production
    properties:
      image: debian
      flavor: m1.medium
      networks: [{subnet: {get_resource: subnet}}]
      user_data: {get_attr: [database_handle, curl_cli]}
  database_ready:
    type: OS::Heat::SwiftSignal
    condition: in_production
    properties: {handle: {get_resource: database_handle}, timeout: 600}
  database_ip:
    type: OS::Nova::FloatingIP
    condition: in_production
    properties: {pool: public}

  web:
    type: OS::Heat::AutoScalingGroup
    depends_on: [database_ready]
    properties:
      min_size: {if: [in_production, 3, 1]}
      max_size: 5
      desired_capacity: {if: [in_production, 3, 1]}
      rolling_updates: {min_in_service: 1, max_batch_size: 2}
      resource:
        type: parts/node.yaml
        properties:
          name: {list_join: ["-", [{get_param: OS::stack_name}, web]]}
          flavor: {get_param: flavor}
          network: {get_resource: net}
          group: {get_resource: apart}
          secret:
            make_url:
              scheme: mysql
              username: shop
              password: {get_param: password}
              host: {if: [in_production, {get_attr: [database, first_address]}, localhost]}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: "1"
      cooldown: 60
  busy:
    type: OS::Ceilometer::Alarm
    properties:
      meter_name: cpu_util
      statistic: avg
      period: "60"
      threshold: {if: [in_production, 60, 90]}
      comparison_operator: gt
      alarm_actions: [{get_attr: [grow, alarm_url]}]
      matching_metadata: {metadata.user_metadata.stack: {get_param: OS::stack_id}}

outputs:
  size: {value: {get_attr: [web, current_size]}}
  first:
    value:
      yaql: {expression: $.data.first(), data: {get_attr: [web, outputs_list, address]}}
  database: {condition: in_production, value: {get_attr: [database_ip, ip]}}
