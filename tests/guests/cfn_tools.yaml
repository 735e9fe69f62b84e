heat_template_version: 2018-08-31

resources:
  handle:
    type: AWS::CloudFormation::WaitConditionHandle
  guest:
    type: OS::Nova::Server
    metadata:
      AWS::CloudFormation::Init:
        config:
          files:
            /etc/greeting: {content: from cfn-init, mode: "000644"}
    properties:
      name: guest
      image: debian
      flavor: m1.small
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            /opt/aws/bin/cfn-init
            /opt/aws/bin/cfn-signal -e $? -i guest -d "$(cat /etc/greeting), café" 'HANDLE'
          params:
            HANDLE: {get_resource: handle}
  wait:
    type: AWS::CloudFormation::WaitCondition
    properties: {Handle: {get_resource: handle}, Timeout: 900}

outputs:
  said: {value: {get_attr: [wait, Data]}}
