heat_template_version: 2021-04-16

description: An active firewall and its standby, either of which may answer at the virtual address.

parameters:
  network: {type: string}
  image: {type: string}
  release: {type: string}

resources:
  virtual:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
  setup:
    type: OS::Heat::Value
    properties:
      value:
        str_replace:
          template: |
            #!/bin/sh
            install-firewall RELEASE
          params: {RELEASE: {get_param: release}}

  standby_port:
    type: OS::Neutron::Port
    properties: &port
      network: {get_param: network}
      allowed_address_pairs: [{ip_address: {get_attr: [virtual, fixed_ips, 0, ip_address]}}]
  standby:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: m1.large
      networks: [{port: {get_resource: standby_port}}]
      user_data_format: RAW
      user_data: {get_attr: [setup, value]}

  active_port:
    type: OS::Neutron::Port
    properties: *port
  active:
    type: OS::Nova::Server
    # A roll replaces the standby first, so that one of the two always runs.
    depends_on: standby
    properties:
      image: {get_param: image}
      flavor: m1.large
      networks: [{port: {get_resource: active_port}}]
      user_data_format: RAW
      user_data: {get_attr: [setup, value]}

  apart:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: diversity
      level: rack
      resources: [{get_resource: active}, {get_resource: standby}]

outputs:
  virtual_address:
    value: {get_attr: [virtual, fixed_ips, 0, ip_address]}
