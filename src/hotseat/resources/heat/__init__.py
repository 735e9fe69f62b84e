"""Heat's own types that need nothing of a cloud."""

TYPES = {
    "OS::Heat::CloudConfig": "configs:CloudConfig",
    "OS::Heat::Delay": "delay:Delay",
    "OS::Heat::MultipartMime": "multipart:MultipartMime",
    "OS::Heat::None": "placeholders:Nothing",
    "OS::Heat::RandomString": "random_string:RandomString",
    "OS::Heat::SoftwareComponent": "configs:SoftwareComponent",
    "OS::Heat::SoftwareConfig": "configs:SoftwareConfig",
    "OS::Heat::StructuredConfig": "configs:StructuredConfig",
    "OS::Heat::TestResource": "placeholders:TestResource",
    "OS::Heat::Value": "value:NamedValue",
}
