heat_template_version: 2021-04-16
description: Uses the type that the plug-in in this folder adds.

parameters:
  title: {type: string, default: Shop front (EU)}

resources:
  hostname:
    type: Example::Hostname
    properties:
      text: {get_param: title}

outputs:
  host:
    value: {get_attr: [hostname, value]}
