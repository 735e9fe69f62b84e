heat_template_version: 2021-04-16

description: >
  Network functions in active/standby pairs. The two halves of a pair stand in different racks,
  on hosts that take no other workload, and share one virtual address.

parameters:
  release:
    type: string
    default: "1.0"
    description: A new one rolls the pairs one by one, each standby before its active.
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
      cidr: 198.51.100.0/24

  pairs:
    type: OS::Heat::AutoScalingGroup
    depends_on: subnet
    properties:
      min_size: 1
      max_size: 4
      rolling_updates: {max_batch_size: 1}
      resource:
        type: parts/firewall-pair.yaml
        properties:
          network: {get_resource: network}
          image: {get_param: image}
          release: {get_param: release}
  own_hosts:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: exclusivity
      group_name: network-functions
      level: host
      resources: [{get_resource: pairs}]

outputs:
  virtual_addresses:
    value: {get_attr: [pairs, outputs_list, virtual_address]}
