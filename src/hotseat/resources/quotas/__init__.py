"""A project's limits in Nova, Neutron, Cinder and Octavia."""

TYPES = {
    "OS::Cinder::Quota": "limits:CinderQuota",
    "OS::Neutron::Quota": "limits:NeutronQuota",
    "OS::Nova::Quota": "limits:NovaQuota",
    "OS::Octavia::Quota": "limits:OctaviaQuota",
}
