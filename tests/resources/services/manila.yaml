# A share, and all that it can rest on.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  sort:
    type: OS::Manila::ShareType
    metadata: {change: {extra_specs: {driver_handles_share_servers: "true"}}}
    properties:
      name: {get_param: OS::stack_name}
      driver_handles_share_servers: true
      extra_specs: {"vendor:tier": {if: [later, "2", "1"]}}
  directory:
    type: OS::Manila::SecurityService
    metadata: {change: {description: other}}
    properties:
      type: ldap
      user: reader
      password: let-me-read
      description: {if: [later, second, first]}
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.72.0.0/24}
  share_net:
    type: OS::Manila::ShareNetwork
    metadata: {change: {description: other}}
    properties:
      description: {if: [later, second, first]}
      neutron_network: {get_resource: net}
      neutron_subnet: {get_resource: subnet}
      security_services: [{get_resource: directory}]
  share:
    type: OS::Manila::Share
    metadata: {take_out: access_rules}
    properties:
      name: {if: [later, second, first]}
      share_protocol: NFS
      size: 1
      share_type: {get_resource: sort}
      share_network: {get_resource: share_net}
      metadata: {team: {if: [later, two, one]}}
      access_rules:
        - {access_type: ip, access_to: 10.72.0.0/24, access_level: {if: [later, ro, rw]}}
        - {access_type: ip, access_to: 192.0.2.1}
outputs:
  share: {value: {get_attr: [share]}}
  network: {value: {get_attr: [share_net]}}
