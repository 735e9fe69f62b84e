"""Servers, and what Nova keeps beside them."""

TYPES = {
    "OS::Heat::DeployedServer": "deployed_server:DeployedServer",
    "OS::Nova::Flavor": "catalog:Flavor",
    "OS::Nova::FloatingIP": "floating_ips:FloatingIP",
    "OS::Nova::FloatingIPAssociation": "floating_ips:FloatingIPAssociation",
    "OS::Nova::HostAggregate": "catalog:HostAggregate",
    "OS::Nova::KeyPair": "keypair:KeyPair",
    "OS::Nova::Server": "server:Server",
    "OS::Nova::ServerGroup": "server_group:ServerGroup",
}
