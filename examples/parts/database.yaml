heat_template_version: 2021-04-16

description: One database node, with a cache on the same host.

parameters:
  network:
    type: string
  image:
    type: string

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: m1.xlarge
      networks: [{port: {get_resource: port}}]
  cache:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: m1.small
      networks: [{network: {get_param: network}}]
  one_host:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: affinity
      level: host
      resources: [{get_resource: server}, {get_resource: cache}]

outputs:
  address:
    value: {get_attr: [port, fixed_ips, 0, ip_address]}
