resource_registry:
  Shop::Node: parts/node.yaml
parameter_defaults:
  image: cirros
parameters:
  flavor: m1.tiny
