"""Volumes."""

TYPES = {
    "OS::Cinder::EncryptedVolumeType": "volume_types:EncryptedVolumeType",
    "OS::Cinder::QoSAssociation": "volume_types:QoSAssociation",
    "OS::Cinder::QoSSpecs": "volume_types:QoSSpecs",
    "OS::Cinder::Volume": "volumes:Volume",
    "OS::Cinder::VolumeAttachment": "volumes:VolumeAttachment",
    "OS::Cinder::VolumeType": "volume_types:VolumeType",
}
