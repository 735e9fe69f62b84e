"""The types that Heat took over from CloudFormation, each translated to a native one."""

TYPES = {
    "AWS::AutoScaling::AutoScalingGroup": "groups:AutoScalingGroup",
    "AWS::AutoScaling::LaunchConfiguration": "instances:LaunchConfiguration",
    "AWS::AutoScaling::ScalingPolicy": "groups:ScalingPolicy",
    "AWS::EC2::Instance": "instances:Instance",
    "AWS::EC2::SecurityGroup": "security_group:SecurityGroup",
    "OS::Heat::InstanceGroup": "groups:InstanceGroup",
    "OS::Heat::ScaledResource": "instances:ScaledInstance",
}
