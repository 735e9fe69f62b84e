# AWS's balancer, with an instance and a group behind it.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  instance:
    type: AWS::EC2::Instance
    properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: private-subnet}
  front:
    type: AWS::ElasticLoadBalancing::LoadBalancer
    metadata: {delete_part: listener 8443}
    properties:
      AvailabilityZones: [az1]
      Subnets: [private-subnet]
      Instances: {if: [later, [], [{get_resource: instance}]]}
      Listeners:
        - {LoadBalancerPort: 8080, InstancePort: 80, Protocol: HTTP}
        - {LoadBalancerPort: 8443, InstancePort: 443, Protocol: TCP}
  launch:
    type: AWS::AutoScaling::LaunchConfiguration
    properties: {ImageId: cirros, InstanceType: m1.tiny}
  group:
    type: AWS::AutoScaling::AutoScalingGroup
    properties:
      AvailabilityZones: [nova]
      VPCZoneIdentifier: [private-subnet]
      LaunchConfigurationName: {get_resource: launch}
      LoadBalancerNames: [{get_resource: front}]
      MinSize: 1
      MaxSize: 2
outputs:
  address: {value: {get_attr: [front, DNSName]}}
