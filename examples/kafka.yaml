heat_template_version: 2021-04-16

description: >
  Kafka brokers, each in a rack of its own, and three controllers of which no rack holds a
  majority. The default of four brokers needs four racks; on three, give `-P brokers=3`.

parameters:
  brokers: {type: number, default: 4}
  release: {type: string, default: "3.9", description: A new one rolls the brokers one by one.}
  image: {type: string, default: debian-12}

resources:
  brokers:
    type: OS::Heat::ResourceGroup
    update_policy:
      rolling_update: {max_batch_size: 1, min_in_service: 2}
    properties:
      count: {get_param: brokers}
      resource_def:
        type: parts/broker.yaml
        properties:
          {network: {get_resource: network}, image: {get_param: image}, release: {get_param: release}}
  broker_racks:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: diversity
      level: rack
      resources: [{get_resource: brokers}]

  controllers:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      resource_def:
        type: OS::Nova::Server
        properties:
          name: controller-%index%
          image: {get_param: image}
          flavor: m1.small
          networks: [{subnet: {get_resource: subnet}}]
  quorum:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: quorum-diversity
      level: rack
      resources: [{get_resource: controllers}]

  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 203.0.113.0/24

outputs:
  brokers:
    description: Their addresses, which outlive a roll.
    value: {get_attr: [brokers, address]}
