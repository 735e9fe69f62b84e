"""Load balancers: four dialects, each translated to the one model of `clouds.balancer_model`."""

TYPES = {
    "OS::Neutron::HealthMonitor": "first_generation:HealthMonitor",
    "OS::Neutron::LBaaS::HealthMonitor": "lbaas:HealthMonitor",
    "OS::Neutron::LBaaS::L7Policy": "lbaas:L7Policy",
    "OS::Neutron::LBaaS::L7Rule": "lbaas:L7Rule",
    "OS::Neutron::LBaaS::Listener": "lbaas:Listener",
    "OS::Neutron::LBaaS::LoadBalancer": "lbaas:LoadBalancer",
    "OS::Neutron::LBaaS::Pool": "lbaas:Pool",
    "OS::Neutron::LBaaS::PoolMember": "lbaas:PoolMember",
    "OS::Neutron::LoadBalancer": "first_generation:LoadBalancer",
    "OS::Neutron::Pool": "first_generation:Pool",
    "OS::Neutron::PoolMember": "first_generation:PoolMember",
    "OS::Octavia::HealthMonitor": "pools:HealthMonitor",
    "OS::Octavia::L7Policy": "l7:L7Policy",
    "OS::Octavia::L7Rule": "l7:L7Rule",
    "OS::Octavia::Listener": "octavia:Listener",
    "OS::Octavia::LoadBalancer": "octavia:LoadBalancer",
    "OS::Octavia::Pool": "pools:Pool",
    "OS::Octavia::PoolMember": "pools:PoolMember",
    "Rackspace::Cloud::LBNode": "rackspace_node:LBNode",
    "Rackspace::Cloud::LoadBalancer": "rackspace:LoadBalancer",
}
