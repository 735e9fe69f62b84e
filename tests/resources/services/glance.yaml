# An image from a URL, and a server from that.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
  url: {type: string, default: "http://127.0.0.1:9/"}
conditions:
  later: {get_param: later}
resources:
  image:
    type: OS::Glance::WebImage
    metadata: {change: {os_distro: other, purpose: other}}
    properties:
      name: {get_param: OS::stack_name}
      location: {list_join: ["", [{get_param: url}, disk.raw]]}
      disk_format: raw
      container_format: bare
      min_ram: 64
      os_distro: {if: [later, debian, cirros]}
      os_version: {if: [{not: later}, "1"]}
      tags: {if: [later, [two], [one]]}
      extra_properties: {if: [later, {purpose: test}, {purpose: trial, size_class: small}]}
      visibility: shared
      members: {if: [later, [bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb]]}
  server:
    type: OS::Nova::Server
    properties: {image: {get_resource: image}, flavor: m1.tiny, networks: [{network: private}]}
outputs:
  status: {value: {get_attr: [image, show, status]}}
