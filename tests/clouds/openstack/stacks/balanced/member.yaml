heat_template_version: 2018-08-31

parameters:
  key: {type: string}
  pool: {type: string}
  subnet: {type: string}

resources:
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      key_name: {get_param: key}
      networks: [{subnet: {get_param: subnet}}]
  member:
    type: OS::Octavia::PoolMember
    properties:
      pool: {get_param: pool}
      subnet: {get_param: subnet}
      address: {get_attr: [server, first_address]}
      protocol_port: 80
