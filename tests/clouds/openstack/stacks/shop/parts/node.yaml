heat_template_version: 2018-08-31

parameters:
  flavor: {type: string}
  image: {type: string}
  network: {type: string}
  subnet: {type: string}
  note: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      fixed_ips: [{subnet: {get_param: subnet}}]
  server:
    type: OS::Nova::Server
    properties:
      flavor: {get_param: flavor}
      image: {get_param: image}
      networks: [{port: {get_resource: port}}]
      metadata: {note: {get_param: note}, scope: {get_param: OS::stack_name}}
      user_data: {get_file: motd.txt}

outputs:
  port: {value: {get_resource: port}}
  server: {value: {get_resource: server}}
