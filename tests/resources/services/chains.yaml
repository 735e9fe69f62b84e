# Types that need extensions which few clouds have.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  net: {type: OS::Neutron::Net}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  classifier:
    type: OS::Neutron::FlowClassifier
    metadata: {change: {description: other}}
    properties:
      description: {if: [later, second, first]}
      protocol: tcp
      logical_source_port: {get_resource: port}
  pair:
    type: OS::Neutron::PortPair
    metadata: {change: {description: other}}
    properties:
      description: {if: [later, second, first]}
      ingress: {get_resource: port}
      egress: {get_resource: port}
  gateway:
    type: OS::Neutron::NetworkGateway
    metadata: {take_out: connections}
    properties:
      devices: [{id: switch, interface_name: eth0}]
      connections:
        - network: {get_resource: net}
          segmentation_type: vlan
          segmentation_id: {if: [later, 11, 10]}
