heat_template_version: 2021-04-16

description: One side of a mobile core.

parameters:
  network: {type: string}
  image: {type: string}
  user_planes: {type: number}

resources:
  amf: &control
    type: OS::Nova::Server
    properties: &server
      flavor: control
      image: {get_param: image}
      networks: [{network: {get_param: network}}]
  udm: *control
  smf:
    type: OS::Nova::Server
    properties: {<<: *server, flavor: sessions}
  oam:
    type: OS::Nova::Server
    properties: {<<: *server, flavor: m1.small}

  upf:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: user_planes}
      resource_def:
        type: OS::Nova::Server
        properties:
          flavor: data-plane
          image: {get_param: image}
          networks:
            - network: {get_param: network}
            - {network: n3, port_extra_properties: {"binding:vnic_type": direct}}
            - {network: n6, port_extra_properties: {"binding:vnic_type": direct}}
