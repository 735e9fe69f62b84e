"""Projects, users and their roles, and the catalogue of services."""

TYPES = {
    "OS::Keystone::Domain": "projects:Domain",
    "OS::Keystone::Endpoint": "catalogue:Endpoint",
    "OS::Keystone::Group": "users:Group",
    "OS::Keystone::GroupRoleAssignment": "users:GroupRoleAssignment",
    "OS::Keystone::Project": "projects:Project",
    "OS::Keystone::Region": "catalogue:Region",
    "OS::Keystone::Role": "users:Role",
    "OS::Keystone::Service": "catalogue:Service",
    "OS::Keystone::User": "users:User",
    "OS::Keystone::UserRoleAssignment": "users:UserRoleAssignment",
}
