heat_template_version: 2021-04-16

description: >
  A web service that really runs, behind a balancer that really balances. Build it with
  `hotseat up examples/live-service.yaml --run-servers`, send requests to the endpoint that it
  prints, and meanwhile roll it with `-P release=green`. No request is lost.

parameters:
  release:
    type: string
    default: blue
    description: What the servers answer, before their own names.
    constraints:
      - allowed_pattern: "[A-Za-z0-9._-]+"

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 198.51.100.0/24

  apart:
    type: OS::Nova::ServerGroup
    properties:
      policies: [anti-affinity]

  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 3
      max_size: 6
      rolling_updates: {min_in_service: 3, max_batch_size: 2}
      resource:
        type: OS::Nova::Server
        properties:
          image: debian-12
          flavor: m1.tiny
          networks: [{subnet: {get_resource: subnet}}]
          scheduler_hints: {group: {get_resource: apart}}
          user_data_format: RAW
          user_data:
            str_replace:
              params: {$release: {get_param: release}}
              template: |
                #!/bin/sh
                mkdir -p /srv/www && cd /srv/www
                echo "$release $(hostname)" > index.html
                exec python3 -m http.server 80

  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  shrink:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1

  front:
    type: Rackspace::Cloud::LoadBalancer
    properties:
      port: 8080
      protocol: HTTP
      algorithm: ROUND_ROBIN
      virtualIps: [{type: PUBLIC, ipVersion: IPV4}]
      healthMonitor:
        type: HTTP
        path: /
        statusRegex: ^200$
        delay: 2
        timeout: 2
        attemptsBeforeDeactivation: 2
      nodes:
        - addresses: {get_attr: [web, outputs_list, first_address]}
          port: 80

outputs:
  servers:
    description: How many servers there are.
    value: {get_attr: [web, current_size]}
