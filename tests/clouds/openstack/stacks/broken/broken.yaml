heat_template_version: 2018-08-31
description: Its creation fails inside a nested stack, unless `fail` is empty.

parameters:
  fail: {type: string, default: all}

resources:
  net: {type: OS::Neutron::Net}
  inner:
    type: inner.yaml
    depends_on: net
    properties: {fail: {get_param: fail}}
  later:
    type: OS::Neutron::Net
    properties: {name: {get_attr: [inner, name]}}

outputs:
  later: {value: {get_resource: later}}
