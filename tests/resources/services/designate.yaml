# A zone with records.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  zone:
    type: OS::Designate::Zone
    metadata: {change: {ttl: 77}}
    properties:
      name: {list_join: [., [{get_param: OS::stack_name}, example.org.]]}
      email: {if: [later, second@example.org, first@example.org]}
      ttl: 600
  www:
    type: OS::Designate::RecordSet
    metadata: {change: {records: [192.0.2.99]}}
    properties:
      zone: {get_resource: zone}
      name: www
      type: A
      description: the front
      ttl: {if: [{not: later}, 60]}
      records: {if: [later, [192.0.2.2, 192.0.2.3], [192.0.2.1]]}
outputs:
  www: {value: {get_resource: www}}
  name: {value: {get_attr: [www, show, name]}}
