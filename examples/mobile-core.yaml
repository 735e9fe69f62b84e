heat_template_version: 2021-04-16

description: >
  A mobile core in two sides, which share no rack. Each has pinned control functions, and user
  planes on whole cores beside their SR-IOV ports. It needs the hosts of telco-hosts.yaml.

parameters:
  user_planes:
    type: number
    default: 2
    description: On each side. A third finds no cell beside a network card.
  image:
    type: string
    default: debian-12

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 10.5.0.0/24

  side_a: &side
    type: parts/core-side.yaml
    depends_on: subnet
    properties:
      network: {get_resource: network}
      image: {get_param: image}
      user_planes: {get_param: user_planes}
  side_b: *side

  sides_apart:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: partition
      level: rack
      resources: [{get_resource: side_a}, {get_resource: side_b}]
