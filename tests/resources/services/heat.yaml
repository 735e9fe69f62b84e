# The types that need no service.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
  url: {type: string, default: "http://127.0.0.1:9/"}
conditions:
  later: {get_param: later}
resources:
  delay: {type: OS::Heat::Delay, properties: {min_wait: {if: [later, 0.02, 0.01]}}}
  component:
    type: OS::Heat::SoftwareComponent
    properties: {configs: [{tool: script, config: echo hello, actions: [SUSPEND]}]}
  machine:
    type: OS::Heat::DeployedServer
    properties: {name: {if: [later, second, first]}, software_config_transport: POLL_SERVER_HEAT}
  policy: {type: OS::Heat::AccessPolicy, properties: {AllowedResources: [machine]}}
  user: {type: AWS::IAM::User, properties: {Policies: [{get_resource: policy}]}}
  key: {type: AWS::IAM::AccessKey, properties: {UserName: {get_resource: user}}}
  nested:
    type: AWS::CloudFormation::Stack
    properties:
      TemplateURL: {list_join: ["", [{get_param: url}, inner.yaml]]}
      Parameters: {word: {if: [later, second, first]}}
outputs:
  component: {value: {get_attr: [component, config]}}
  machine: {value: {get_attr: [machine, name]}}
  key: {value: {get_resource: key}}
  secret: {value: {get_attr: [key, SecretAccessKey]}}
  word: {value: {get_attr: [nested, Outputs.word]}}
