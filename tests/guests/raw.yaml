heat_template_version: 2018-08-31

resources:
  handle:
    type: OS::Heat::WaitConditionHandle
  guest:
    type: OS::Nova::Server
    properties:
      name: guest
      image: debian
      flavor: m1.small
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            said="$(cut -d ' ' -f 1 /etc/issue.net), with $(ip route | grep -c via) gateways"
            NOTIFY --data-binary "{\"data\": \"$said\"}"
          params:
            NOTIFY: {get_attr: [handle, curl_cli]}
  wait:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 900}

outputs:
  said: {value: {get_attr: [wait, data]}}
