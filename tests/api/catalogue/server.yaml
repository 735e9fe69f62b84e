heat_template_version: 2021-04-16
description: One server on a port of its own

parameters:
  label: {type: string, description: The server's name}
  flavor:
    type: string
    default: m1.tiny
    constraints: [custom_constraint: nova.flavor]
  weight:
    type: number
    default: 1
    constraints: [range: {min: 1, max: 9}]
  public: {type: boolean, default: false}
  roles: {type: comma_delimited_list, default: "web,cache"}
  extra: {type: json, default: {team: shop}}
  password: {type: string, hidden: true, default: unchanged}

resources:
  port:
    type: OS::Neutron::Port
    properties: {network: private, name: {get_param: label}}
  vm:
    type: OS::Nova::Server
    properties:
      name: {get_param: label}
      flavor: {get_param: flavor}
      image: cirros
      networks: [port: {get_resource: port}]
      metadata:
        release: one
        weight: {get_param: weight}
        public: {get_param: public}
        roles: {list_join: [+, {get_param: roles}]}
        team: {get_param: [extra, team]}
        password: {get_param: password}
  group:
    type: OS::Heat::ResourceGroup
    properties: {count: 1, resource_def: {type: OS::Heat::RandomString}}

outputs:
  address:
    description: Where it listens
    value: {get_attr: [port, fixed_ips, 0, ip_address]}
