# Octavia's limits for a new project.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  project: {type: OS::Keystone::Project}
  octavia:
    type: OS::Octavia::Quota
    metadata: {change: {loadbalancer: 1}}
    properties: {project: {get_resource: project}, loadbalancer: {if: [later, 8, 4]}, healthmonitor: 2}
