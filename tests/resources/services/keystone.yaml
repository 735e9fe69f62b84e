# Keystone's types, and the quotas of a new project.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  domain:
    type: OS::Keystone::Domain
    metadata: {change: {description: other}}
    properties: {description: {if: [later, second, first]}}
  project:
    type: OS::Keystone::Project
    metadata: {change: {tags: []}}
    properties: {name: shop, domain: {get_resource: domain}, tags: {if: [later, [two], [one]]}}
  child:
    type: OS::Keystone::Project
    properties: {domain: {get_resource: domain}, parent: {get_resource: project}}
  role:
    type: OS::Keystone::Role
    metadata: {change: {name: some-other-role}}
    properties: {name: {list_join: [-, [{get_param: OS::stack_name}, {if: [later, b, a]}]]}}
  group:
    type: OS::Keystone::Group
    metadata: {take_out: roles}
    properties:
      domain: {get_resource: domain}
      roles: [{role: {if: [later, member, reader]}, project: {get_resource: project}}]
  user:
    type: OS::Keystone::User
    metadata: {take_out: groups}
    properties:
      name: ana
      domain: {get_resource: domain}
      email: {if: [later, second@example.org, first@example.org]}
      password: {if: [later, second-passw0rd, first-passw0rd]}
      default_project: {get_resource: project}
      groups: [{get_resource: group}]
      roles: [{role: member, project: {get_resource: project}}]
  user_roles:
    type: OS::Keystone::UserRoleAssignment
    metadata: {take_out: roles}
    properties:
      user: {get_resource: user}
      roles:
        - {role: {get_resource: role}, domain: {get_resource: domain}}
        - {role: {get_resource: role}, project: {if: [later, {get_resource: child}, {get_resource: project}]}}
  group_roles:
    type: OS::Keystone::GroupRoleAssignment
    metadata: {take_out: roles}
    properties:
      group: {get_resource: group}
      roles: [{role: {if: [later, reader, {get_resource: role}]}, project: {get_resource: child}}]
  region:
    type: OS::Keystone::Region
    metadata: {change: {description: other}}
    properties: {id: {get_param: OS::stack_name}, description: {if: [later, second, first]}}
  service:
    type: OS::Keystone::Service
    metadata: {change: {type: other}}
    properties: {type: shop, description: {if: [later, second, first]}}
  endpoint:
    type: OS::Keystone::Endpoint
    metadata: {change: {url: "http://other.invalid/"}}
    properties:
      service: {get_resource: service}
      region: {get_resource: region}
      interface: public
      url: {if: [later, "http://second.invalid/", "http://first.invalid/"]}
  nova:
    type: OS::Nova::Quota
    metadata: {change: {cores: 1}}
    properties: {project: {get_resource: project}, cores: {if: [later, 8, 4]}, instances: 3}
  neutron:
    type: OS::Neutron::Quota
    metadata: {change: {network: 1}}
    properties: {project: {get_resource: project}, network: {if: [later, -1, 4]}}
  cinder:
    type: OS::Cinder::Quota
    metadata: {change: {volumes: 1}}
    properties: {project: {get_resource: project}, volumes: {if: [later, 8, 4]}}
outputs:
  project: {value: {get_attr: [project]}}
  user: {value: {get_attr: [user]}}
  region: {value: {get_resource: region}}
