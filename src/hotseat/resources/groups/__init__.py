"""Nested stacks, groups, and the policies that scale them."""

TYPES = {
    "OS::Heat::AutoScalingGroup": "scaling_group:AutoScalingGroup",
    "OS::Heat::ResourceChain": "resource_group:ResourceChain",
    "OS::Heat::ResourceGroup": "resource_group:ResourceGroup",
    "OS::Heat::ScalingPolicy": "scaling_policy:ScalingPolicy",
    "OS::Heat::Stack": "nested:RemoteStack",
}
