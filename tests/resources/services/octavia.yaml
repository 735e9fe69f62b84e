# Octavia's flavors and zones.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  flavor_profile:
    type: OS::Octavia::FlavorProfile
    metadata: {change: {name: other}}
    properties:
      name: {if: [later, second, first]}
      provider_name: amphora
      flavor_data: '{"loadbalancer_topology": "SINGLE"}'
  flavor:
    type: OS::Octavia::Flavor
    metadata: {change: {enabled: false}}
    properties:
      name: {get_param: OS::stack_name}
      description: {if: [later, second, first]}
      flavor_profile: {get_resource: flavor_profile}
  zone_profile:
    type: OS::Octavia::AvailabilityZoneProfile
    metadata: {change: {name: other}}
    properties:
      name: {if: [later, second, first]}
      provider_name: amphora
      availability_zone_data: '{"compute_zone": "az1"}'
  zone:
    type: OS::Octavia::AvailabilityZone
    metadata: {change: {enabled: false}}
    properties:
      name: {get_param: OS::stack_name}
      description: {if: [later, second, first]}
      availability_zone_profile: {get_resource: zone_profile}
  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: private-subnet, flavor: {get_resource: flavor}}
outputs:
  flavor: {value: {get_attr: [flavor]}}
  zone: {value: {get_resource: zone}}
  used: {value: {get_attr: [balancer, flavor_id]}}
