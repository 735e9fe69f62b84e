heat_template_version: 2021-04-16

description: >
  Kafka brokers, each in a rack of its own, and three controllers of which no
  rack holds a majority. The default of four brokers needs four racks.

parameters:
  brokers:
    type: number
    default: 4

resources:
  brokers:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: brokers}
      resource_def:
        type: OS::Nova::Server
        properties:
          name: broker-%index%
          image: debian-12
          flavor: m1.large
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
          image: debian-12
          flavor: m1.small
  quorum:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: quorum-diversity
      level: rack
      resources: [{get_resource: controllers}]

outputs:
  brokers:
    value: {get_attr: [brokers, name]}
