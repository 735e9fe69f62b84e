heat_template_version: 2016-04-08
description: A master and its workers behind a router, set up by deployments, in older spellings.

parameters:
  release: {type: string, default: 1.0}
  workers: {type: number, default: 2}
  flavor: {type: string, default: m1.small, constraints: [{custom_constraint: nova.flavor}]}
  ports: {type: comma_delimited_list, default: "22,6443"}

resources:
  key:
    type: OS::Nova::KeyPair
    properties: {name: {get_param: OS::stack_name}, save_private_key: true}
  token:
    type: OS::Heat::RandomString
    properties: {length: 24, sequence: lettersdigits}
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network_id: {get_resource: net}
      cidr: 10.8.0.0/24
      allocation_pools: [{start: 10.8.0.10, end: 10.8.0.99}]
  router: {type: OS::Neutron::Router}
  gateway:
    type: OS::Neutron::RouterGateway
    properties: {router_id: {get_resource: router}, network_id: public}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router_id: {get_resource: router}, subnet_id: {get_resource: subnet}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        repeat:
          for_each: {PORT: {get_param: ports}}
          template: {protocol: tcp, port_range_min: PORT, port_range_max: PORT}
  apart:
    type: OS::Nova::ServerGroup
    properties: {policies: [anti-affinity]}

  port:
    type: OS::Neutron::Port
    properties:
      network_id: {get_resource: net}
      security_groups: [{get_resource: firewall}]
      replacement_policy: AUTO
  public_ip:
    type: OS::Neutron::FloatingIP
    properties: {floating_network_id: public, port_id: {get_resource: port}}
  master:
    type: OS::Nova::Server
    properties:
      flavor: {get_param: flavor}
      key_name: {get_resource: key}
      networks: [{port: {get_resource: port}}]
      block_device_mapping_v2: [{image: debian, volume_size: 10, delete_on_termination: true}]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
  install:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: release}, {name: token}, {name: master}]
      outputs: [{name: fingerprint}]
      config: echo "$release"
  on_master:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: install}
      server: {get_resource: master}
      input_values: {release: {get_param: release}, token: {get_attr: [token, value]}}

  nodes:
    type: OS::Heat::ResourceGroup
    depends_on: uplink
    update_policy: {rolling_update: {max_batch_size: 1}}
    properties:
      count: {get_param: workers}
      resource_def:
        type: parts/node.yaml
        properties:
          name: node-%index%
          flavor: {get_param: flavor}
          network: {get_resource: net}
          group: {get_resource: apart}
          secret: {get_attr: [token, value]}
  on_nodes:
    type: OS::Heat::SoftwareDeploymentGroup
    properties:
      config: {get_resource: install}
      servers: {get_attr: [nodes, attributes, server]}
      input_values:
        release: {get_param: release}
        token: {get_attr: [on_master, fingerprint]}
        master: {get_attr: [master, first_address]}

outputs:
  address: {value: {get_attr: [public_ip, floating_ip_address]}}
  nodes: {value: {get_attr: [nodes, address]}}
  logs: {value: {get_attr: [on_nodes, deploy_stdouts]}}
  private_key: {value: {get_attr: [key, private_key]}}
