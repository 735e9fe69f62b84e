"""Rackspace's servers, networks and Auto Scale, on any cloud."""

TYPES = {
    "Rackspace::AutoScale::Group": "group:Group",
    "Rackspace::AutoScale::ScalingPolicy": "policy:ScalingPolicy",
    "Rackspace::AutoScale::Server": "compute:ScaledServer",
    "Rackspace::AutoScale::WebHook": "policy:WebHook",
    "Rackspace::Cloud::Network": "compute:Network",
    "Rackspace::Cloud::Server": "compute:CloudServer",
}
