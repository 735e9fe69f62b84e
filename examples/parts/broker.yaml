heat_template_version: 2021-04-16

description: One Kafka broker. Its address and its log pass from each server to the next.

parameters:
  network: {type: string}
  image: {type: string}
  release: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: m1.large
      networks: [{port: {get_resource: port}}]
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            install-kafka RELEASE
          params: {RELEASE: {get_param: release}}
  log:
    type: OS::Cinder::Volume
    properties:
      size: 1
  mount:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: log}

outputs:
  address:
    value: {get_attr: [port, fixed_ips, 0, ip_address]}
