heat_template_version: 2018-08-31

parameters:
  fail: {type: string}

resources:
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  server:
    type: OS::Nova::Server
    depends_on: disk
    properties:
      flavor: m1.tiny
      image: cirros
      networks: [{allocate_network: none}]
      metadata: {ref_fail: {get_param: fail}}
  mounted:
    type: OS::Cinder::VolumeAttachment
    properties: {volume_id: {get_resource: disk}, instance_uuid: {get_resource: server}}

outputs:
  name: {value: {get_attr: [server, name]}}
