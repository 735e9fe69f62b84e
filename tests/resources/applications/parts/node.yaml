heat_template_version: 2015-04-30
description: A server with a disk, which is complete once it says so.

parameters:
  name: {type: string}
  flavor: {type: string}
  network: {type: string}
  group: {type: string}
  secret: {type: string, hidden: true}

resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  ready:
    type: OS::Heat::WaitCondition
    depends_on: attachment
    properties: {handle: {get_resource: handle}, timeout: 900}
  disk:
    type: OS::Cinder::Volume
    properties: {size: 5}
  settings:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        write_files: [{path: /etc/secret, content: {get_param: secret}}]
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      config:
        str_replace:
          template: "#!/bin/sh\nmount /dev/disk/by-id/DISK /srv && NOTIFY"
          params: {DISK: {get_resource: disk}, NOTIFY: {get_attr: [handle, curl_cli]}}
  boot:
    type: OS::Heat::MultipartMime
    properties:
      parts: [{config: {get_resource: settings}}, {config: {get_resource: script}}]
  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: debian
      flavor: {get_param: flavor}
      networks: [{network: {get_param: network}}]
      scheduler_hints: {group: {get_param: group}}
      config_drive: true
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: boot}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: disk}}

outputs:
  server: {value: {get_resource: server}}
  address: {value: {get_attr: [server, first_address]}}
  report: {value: {get_attr: [ready, data]}}
