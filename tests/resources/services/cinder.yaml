# Volume types and what goes with them.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  fast:
    type: OS::Cinder::VolumeType
    metadata: {change: {extra_specs: {}}}
    properties:
      name: {get_param: OS::stack_name}
      description: {if: [later, second]}
      metadata: {if: [later, {"vendor:tier": "2"}, {"vendor:tier": "1", "vendor:thin": "yes"}]}
  private:
    type: OS::Cinder::VolumeType
    metadata: {take_out: projects}
    properties:
      name: {list_join: [-, [{get_param: OS::stack_name}, private]]}
      is_public: false
      projects: {if: [later, [{get_param: OS::project_id}, other], [{get_param: OS::project_id}]]}
  encryption:
    type: OS::Cinder::EncryptedVolumeType
    metadata: {change: {key_size: 128}}
    properties:
      volume_type: {get_resource: private}
      provider: luks
      cipher: aes-xts-plain64
      key_size: {if: [later, 512, 256]}
  speed:
    type: OS::Cinder::QoSSpecs
    metadata: {change: {specs: {read_iops_sec: "1"}}}
    properties:
      specs: {if: [later, {read_iops_sec: "200"}, {read_iops_sec: "100", write_iops_sec: "50"}]}
  applied:
    type: OS::Cinder::QoSAssociation
    metadata: {take_out: volume_types}
    properties:
      qos_specs: {get_resource: speed}
      volume_types: {if: [later, [{get_resource: fast}, {get_resource: private}], [{get_resource: fast}]]}
  used:
    type: OS::Cinder::VolumeType
    properties: {name: {list_join: [-, [{get_param: OS::stack_name}, used]]}}
  volume:
    type: OS::Cinder::Volume
    properties: {size: 1, volume_type: {get_resource: used}}
outputs:
  encrypted: {value: {get_resource: encryption}}
  type: {value: {get_attr: [volume, volume_type]}}
