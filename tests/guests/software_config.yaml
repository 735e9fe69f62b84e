heat_template_version: 2018-08-31

resources:
  handle:
    type: OS::Heat::WaitConditionHandle
  files:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        write_files: [{path: /etc/greeting, content: from cloud-config}]
  boot:
    type: OS::Heat::MultipartMime
    properties:
      parts:
        - config: {get_resource: files}
        - config:
            str_replace:
              template: |
                #!/bin/sh
                NOTIFY --data-binary "{\"data\": \"$(cat /etc/greeting), café\"}"
              params:
                NOTIFY: {get_attr: [handle, curl_cli]}
  guest:
    type: OS::Nova::Server
    metadata:
      os-collect-config: {polling_interval: 3}
    properties:
      name: guest
      image: debian
      flavor: m1.small
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: boot}
  wait:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 900}

  first_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: |
        #!/bin/sh
        echo silent > /etc/first
  first:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: first_config}
      server: {get_resource: guest}
      signal_transport: NO_SIGNAL
  second_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs:
        - {name: port, default: 80}
        - {name: peers, type: CommaDelimitedList, default: "a,b"}
        - {name: unset}
      outputs: [{name: result}]
      config: |
        #!/bin/sh
        interval=$(grep polling_interval /etc/os-collect-config.conf)
        printf %s "$(cat /etc/first), $port, $peers, <$unset>, ${deploy_stack_id%/*}, $interval" \
            > "$heat_outputs_path.result"
  second:
    type: OS::Heat::SoftwareDeployment
    depends_on: first
    properties:
      config: {get_resource: second_config}
      server: {get_resource: guest}

outputs:
  said: {value: {get_attr: [wait, data]}}
  result: {value: {get_attr: [second, result]}}
