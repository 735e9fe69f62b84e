"""Networks, ports, routers and security groups."""

TYPES = {
    "OS::Neutron::AddressScope": "address_scopes:AddressScope",
    "OS::Neutron::ExtraRoute": "routers:ExtraRoute",
    "OS::Neutron::FloatingIP": "floating_ips:FloatingIP",
    "OS::Neutron::FloatingIPAssociation": "floating_ips:FloatingIPAssociation",
    "OS::Neutron::Net": "networks:Net",
    "OS::Neutron::Port": "ports:Port",
    "OS::Neutron::ProviderNet": "networks:ProviderNet",
    "OS::Neutron::Router": "routers:Router",
    "OS::Neutron::RouterGateway": "routers:RouterGateway",
    "OS::Neutron::RouterInterface": "routers:RouterInterface",
    "OS::Neutron::SecurityGroup": "security_groups:SecurityGroup",
    "OS::Neutron::SecurityGroupRule": "security_groups:SecurityGroupRule",
    "OS::Neutron::Subnet": "networks:Subnet",
    "OS::Neutron::Trunk": "ports:Trunk",
}
