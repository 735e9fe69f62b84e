heat_template_version: 2018-08-31
description: A stack with one of each thing that an import must carry over.

parameters:
  flavor: {type: string, default: m1.small}
  zones: {type: comma_delimited_list, default: [az1, az2]}
  tuning: {type: json, default: {workers: 2}}
  debug: {type: boolean, default: false}
  password: {type: string, hidden: true, default: ""}

resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.77.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 22, port_range_max: 22}]
  apart:
    type: OS::Nova::ServerGroup
    properties: {policies: [anti-affinity]}
  secret: {type: OS::Heat::RandomString}
  config:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config: {password: {get_param: password}, motd: {get_file: parts/motd.txt}}

  db:
    type: Shop::Node
    properties:
      flavor: {get_param: flavor}
      subnet: {get_resource: subnet}
      network: {get_resource: net}
      note: {get_attr: [secret, value]}
  db_address:
    type: OS::Neutron::FloatingIP
    depends_on: uplink
    properties: {floating_network: public, port_id: {get_attr: [db, port]}}
  disk:
    type: OS::Cinder::Volume
    properties: {size: 1}
  mounted:
    type: OS::Cinder::VolumeAttachment
    properties: {volume_id: {get_resource: disk}, instance_uuid: {get_attr: [db, server]}}

  caches:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Neutron::Port
        properties:
          name: cache-%index%
          network: {get_resource: net}
          security_groups: [{get_resource: firewall}]

  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      resource:
        type: OS::Nova::Server
        properties:
          flavor: {get_param: flavor}
          image: cirros
          networks: [{subnet: {get_resource: subnet}}]
          scheduler_hints: {group: {get_resource: apart}}
          metadata: {stack: {get_param: OS::stack_id}, tuning: {get_param: tuning}}
          user_data_format: RAW
          user_data: {get_resource: config}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1

outputs:
  secret: {value: {get_attr: [secret, value]}}
  address: {value: {get_attr: [db_address, floating_ip_address]}}
  caches: {value: {get_attr: [caches, refs]}}
  size: {value: {get_attr: [web, current_size]}}
  settings: {value: [{get_param: zones}, {get_param: tuning}, {get_param: debug}]}
