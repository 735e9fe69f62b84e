# A VPC with all that can stand in it.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  vpc: {type: AWS::EC2::VPC, properties: {CidrBlock: 10.73.0.0/16}}
  open:
    type: AWS::EC2::Subnet
    properties: {VpcId: {get_resource: vpc}, CidrBlock: 10.73.1.0/24, AvailabilityZone: az1}
  closed:
    type: AWS::EC2::Subnet
    properties: {VpcId: {get_resource: vpc}, CidrBlock: 10.73.2.0/24}
  table: {type: AWS::EC2::RouteTable, properties: {VpcId: {get_resource: vpc}}}
  routing:
    type: AWS::EC2::SubnetRouteTableAssociation
    properties: {RouteTableId: {get_resource: table}, SubnetId: {get_resource: open}}
  internet: {type: AWS::EC2::InternetGateway}
  way_out:
    type: AWS::EC2::VPCGatewayAttachment
    properties: {VpcId: {get_resource: vpc}, InternetGatewayId: {get_resource: internet}}
  group:
    type: AWS::EC2::SecurityGroup
    properties: {GroupDescription: none may enter}
  interface:
    type: AWS::EC2::NetworkInterface
    metadata: {change: {security_groups: []}}
    properties:
      SubnetId: {get_resource: open}
      PrivateIpAddress: 10.73.1.10
      GroupSet: {if: [later, [{get_resource: group}, default], [{get_resource: group}]]}
  instance:
    type: AWS::EC2::Instance
    properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: {get_resource: open}}
  own_address:
    type: AWS::EC2::EIP
    metadata: {change: {port_id: null}}
    depends_on: [routing, way_out]
    properties: {InstanceId: {get_resource: instance}}
  address: {type: AWS::EC2::EIP}
  pointing:
    type: AWS::EC2::EIPAssociation
    metadata: {change: {port_id: null}}
    depends_on: [routing, way_out]
    properties:
      EIP: {get_resource: address}
      InstanceId: {get_resource: second}
  second:
    type: AWS::EC2::Instance
    properties:
      {ImageId: cirros, InstanceType: m1.tiny, NetworkInterfaces: [{get_resource: interface}]}
  volume:
    type: AWS::EC2::Volume
    properties: {AvailabilityZone: az1, Size: 1, Tags: [{Key: team, Value: shop}]}
  spare:
    type: AWS::EC2::Volume
    metadata: {delete: true}
    properties: {AvailabilityZone: az1, Size: 1}
  attachment:
    type: AWS::EC2::VolumeAttachment
    metadata: {delete: true}
    properties: {InstanceId: {get_resource: instance}, VolumeId: {get_resource: volume}, Device: /dev/vdc}
outputs:
  zone: {value: {get_attr: [open, AvailabilityZone]}}
  private: {value: {get_attr: [interface, PrivateIpAddress]}}
  public: {value: {get_resource: address}}
  allocation: {value: {get_attr: [address, AllocationId]}}
  vpc: {value: {get_resource: vpc}}
  table: {value: {get_resource: table}}
  attachment: {value: {get_resource: attachment}}
