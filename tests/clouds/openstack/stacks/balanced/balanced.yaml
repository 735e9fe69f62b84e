heat_template_version: 2018-08-31
description: A scaling group behind a balancer, whose members boot with their owner's key.

resources:
  key:
    type: OS::Nova::KeyPair
    properties:
      name: {get_param: OS::stack_name}
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHhQ5lhLckJePKngFa5pW0cLyfWb8i6YDUcvLzQK1++W
  net:
    type: OS::Neutron::Net
    properties: {name: {get_param: OS::stack_name}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.78.0.0/24}
  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}}
  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80}
  pool:
    type: OS::Octavia::Pool
    properties: {listener: {get_resource: listener}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 4
      desired_capacity: 1
      resource:
        type: member.yaml
        properties:
          key: {get_resource: key}
          pool: {get_resource: pool}
          subnet: {get_resource: subnet}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1

outputs:
  size: {value: {get_attr: [web, current_size]}}
  grow: {value: {get_attr: [grow, alarm_url]}}
