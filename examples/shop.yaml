heat_template_version: 2021-04-16

description: >
  A three-tier shop. The web servers scale and stand on hosts of their own, spread over the
  zones; each database node has a rack to itself, and shares a host with its cache.

parameters:
  release:
    type: string
    default: "1.0"
    description: The version that the web servers run.
  databases:
    type: number
    default: 3
    description: How many database nodes.
  image:
    type: string
    default: debian-12

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.0.2.0/24

  db:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: databases}
      resource_def:
        type: parts/database.yaml
        properties:
          network: {get_resource: network}
          image: {get_param: image}
  db_racks:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: diversity
      level: rack
      resources: [{get_resource: db}]

  web_hosts:
    type: OS::Nova::ServerGroup
    properties:
      policies: [anti-affinity]
  web:
    type: OS::Heat::AutoScalingGroup
    depends_on: db
    properties:
      min_size: 3
      max_size: 10
      rolling_updates: {min_in_service: 3, max_batch_size: 2}
      resource:
        type: OS::Nova::Server
        properties:
          image: {get_param: image}
          flavor: m1.medium
          networks: [{network: {get_resource: network}}]
          scheduler_hints: {group: {get_resource: web_hosts}}
          user_data_format: RAW
          user_data:
            str_replace:
              template: |
                #!/bin/sh
                install-shop RELEASE
              params: {RELEASE: {get_param: release}}
  web_zones:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: spread
      level: zone
      resources: [{get_resource: web}]
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1

outputs:
  web_addresses:
    value: {get_attr: [web, outputs_list, first_address]}
  db_addresses:
    value: {get_attr: [db, address]}
