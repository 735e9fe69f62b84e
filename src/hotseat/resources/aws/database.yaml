heat_template_version: 2021-04-16
description: What an AWS::RDS::DBInstance stands for.
parameters:
  DBImage: {type: string, default: F19-x86_64-cfntools, description: "Heat's is the default."}
  DBFlavor: {type: string}
  DBName: {type: string}
  MasterUsername: {type: string}
  MasterUserPassword: {type: string, hidden: true}
  Port: {type: string}
  KeyName: {type: string}
resources:
  ServerSecurityGroup:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: Enable SSH access
      SecurityGroupIngress:
        - {IpProtocol: icmp, FromPort: "-1", ToPort: "-1", CidrIp: 0.0.0.0/0}
        - {IpProtocol: tcp, FromPort: "22", ToPort: "22", CidrIp: 0.0.0.0/0}
        - IpProtocol: tcp
          FromPort: {get_param: Port}
          ToPort: {get_param: Port}
          CidrIp: 0.0.0.0/0
  WaitHandle:
    type: AWS::CloudFormation::WaitConditionHandle
  DatabaseInstance:
    type: AWS::EC2::Instance
    properties:
      ImageId: {get_param: DBImage}
      InstanceType: {get_param: DBFlavor}
      KeyName: {get_param: KeyName}
      SecurityGroups: [{get_resource: ServerSecurityGroup}]
      UserData:
        str_replace:
          params:
            "@NAME@": {get_param: DBName}
            "@USER@": {get_param: MasterUsername}
            "@PASSWORD@": {get_param: MasterUserPassword}
            "@PORT@": {get_param: Port}
            "@URL@": {get_resource: WaitHandle}
          template: |
            #!/bin/sh
            report() {
                curl -sS -X PUT '@URL@' --data-binary \
                    "{\"Status\": \"$1\", \"Reason\": \"$2\", \"UniqueId\": \"db\", \"Data\": \"\"}"
            }
            fail() { report FAILURE "$1"; exit 1; }

            if command -v apt-get >/dev/null; then
                apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y mariadb-server
            else
                yum install -y mariadb-server
            fi || fail "MariaDB could not be installed"
            for folder in /etc/my.cnf.d /etc/mysql/mariadb.conf.d; do
                [ -d $folder ] || continue
                printf '[mysqld]\nport=@PORT@\nbind-address=0.0.0.0\n' >$folder/zz-endpoint.cnf
            done
            unit=mariadb
            systemctl enable $unit || { unit=mysqld; systemctl enable $unit; }
            systemctl restart $unit || fail "MariaDB did not start"

            # In hexadecimal, no character of the password means anything to the shell or to SQL.
            password=$(tail -c +2 <<'END' | tr -d '\n' | od -An -v -tx1 | tr -d ' \n'
            =@PASSWORD@
            END
            )
            mysql -u root <<END || fail "the database could not be made"
            CREATE DATABASE \`@NAME@\`;
            SET @grant = CONCAT('GRANT ALL ON \`@NAME@\`.* TO "@USER@"@"%" IDENTIFIED BY ',
                QUOTE(UNHEX('$password')));
            PREPARE statement FROM @grant;
            EXECUTE statement;
            END
            report SUCCESS "the database is ready"
  WaitCondition:
    type: AWS::CloudFormation::WaitCondition
    depends_on: DatabaseInstance
    properties:
      Handle: {get_resource: WaitHandle}
      Timeout: "600"
outputs:
  Endpoint.Address: {value: {get_attr: [DatabaseInstance, PublicIp]}}
  Endpoint.Port: {value: {get_param: Port}}
