"""Resources that wait for a guest: wait conditions and software deployments."""

TYPES = {
    "AWS::CloudFormation::WaitCondition": "waits:CfnWaitCondition",
    "AWS::CloudFormation::WaitConditionHandle": "waits:CfnHandle",
    "OS::Heat::SoftwareDeployment": "deployment:SoftwareDeployment",
    "OS::Heat::SoftwareDeploymentGroup": "deployment_group:SoftwareDeploymentGroup",
    "OS::Heat::SoftwareDeployments": "deployment_group:SoftwareDeployments",
    "OS::Heat::StructuredDeployment": "deployment:StructuredDeployment",
    "OS::Heat::StructuredDeploymentGroup": "deployment_group:StructuredDeploymentGroup",
    "OS::Heat::StructuredDeployments": "deployment_group:StructuredDeployments",
    "OS::Heat::SwiftSignal": "waits:SwiftSignal",
    "OS::Heat::SwiftSignalHandle": "waits:SwiftHandle",
    "OS::Heat::UpdateWaitConditionHandle": "waits:UpdateHandle",
    "OS::Heat::WaitCondition": "waits:WaitCondition",
    "OS::Heat::WaitConditionHandle": "waits:Handle",
}
