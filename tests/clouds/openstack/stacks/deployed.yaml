heat_template_version: 2018-08-31
description: A server that polls for its deployments, and a group whose members need a secret.

parameters:
  password: {type: string, hidden: true, constraints: [{length: {min: 6, max: 12}}]}
  release: {type: string, default: "1"}
  note: {type: string, default: first}

resources:
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      networks: [{allocate_network: none}]
      user_data_format: SOFTWARE_CONFIG
      metadata: {note: {get_param: note}}
  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: release}]
      config: echo $release
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: config}
      input_values: {release: {get_param: release}}
      signal_transport: NO_SIGNAL
  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      resource:
        type: OS::Nova::Server
        properties:
          flavor: m1.tiny
          image: cirros
          networks: [{allocate_network: none}]
          user_data_format: RAW
          user_data:
            str_replace:
              template: "#!/bin/sh\nlogin --password 'SECRET'\n"
              params: {SECRET: {get_param: password}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1

outputs:
  size: {value: {get_attr: [web, current_size]}}
