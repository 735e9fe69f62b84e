heat_template_version: 2018-08-31
description: Rules that a user who cannot see hosts can still have.

resources:
  primary: &server
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: cirros, networks: [{allocate_network: none}]}
  cache: *server
  standby: *server
  witness: *server

  pair:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: affinity
      level: host
      resources: [{get_resource: primary}, {get_resource: cache}]
  hosts:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: diversity
      level: host
      resources: [{get_resource: pair}, {get_resource: standby}, {get_resource: witness}]
  zones:
    type: ATT::Valet::GroupAssignment
    properties:
      group_type: diversity
      level: zone
      resources: [{get_resource: primary}, {get_resource: standby}]
