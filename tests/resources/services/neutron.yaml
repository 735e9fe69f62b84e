# Neutron's other types.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  scope:
    type: OS::Neutron::AddressScope
    metadata: {change: {name: other}}
    properties: {name: {get_param: OS::stack_name}}
  pool:
    type: OS::Neutron::SubnetPool
    metadata: {change: {default_prefixlen: 27}}
    properties:
      prefixes: {if: [later, [10.70.0.0/24, 10.70.1.0/24], [10.70.0.0/24]]}
      address_scope: {get_resource: scope}
      default_prefixlen: 26
      default_quota: {if: [later, 500, 300]}
      tags: [one]
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, subnetpool: {get_resource: pool}}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  link:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  routes:
    type: OS::Neutron::ExtraRouteSet
    metadata: {take_out: routes}
    depends_on: link
    properties:
      router: {get_resource: router}
      routes:
        - {destination: 192.0.2.0/24, nexthop: 10.70.0.9}
        - {destination: {if: [later, 203.0.113.0/24, 198.51.100.0/24]}, nexthop: 10.70.0.9}
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 10.70.0.20}]
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  forward:
    type: OS::Neutron::FloatingIPPortForward
    metadata: {change: {internal_port: 23}}
    depends_on: link
    properties:
      floating_ip: {get_resource: address}
      external_port: {if: [later, 2223, 2222]}
      protocol: tcp
      internal_port: {get_resource: port}
      internal_ip_address: 10.70.0.20
      internal_port_number: 22
  opened: {type: OS::Neutron::Net}
  sharing:
    type: OS::Neutron::RBACPolicy
    metadata: {change: {target_tenant: cccccccccccccccccccccccccccccccc}}
    properties:
      object_type: network
      object_id: {get_resource: opened}
      action: access_as_shared
      target_tenant: {if: [later, "*", aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]}
  routed: {type: OS::Neutron::Net}
  segment:
    type: OS::Neutron::Segment
    metadata: {change: {description: other}}
    properties:
      network: {get_resource: routed}
      network_type: vlan
      physical_network: physnet0
      segmentation_id: 432
      description: {if: [later, second, first]}
  on_segment:
    type: OS::Neutron::Subnet
    properties:
      {network: {get_resource: routed}, segment: {get_resource: segment}, cidr: 10.71.0.0/24}
  label:
    type: OS::Neutron::MeteringLabel
    properties: {name: {get_param: OS::stack_name}, description: outbound}
  spare_label:
    type: OS::Neutron::MeteringLabel
    metadata: {delete: true}
  counted:
    type: OS::Neutron::MeteringRule
    metadata: {delete: true}
    properties: {metering_label_id: {get_resource: label}, remote_ip_prefix: 10.70.0.0/24}
outputs:
  cidr: {value: {get_attr: [subnet, cidr]}}
  forward: {value: {get_resource: forward}}
  label: {value: {get_attr: [label]}}
  counted: {value: {get_attr: [counted]}}
