"""Volumes."""

TYPES = {
    "OS::Cinder::Volume": "volumes:Volume",
    "OS::Cinder::VolumeAttachment": "volumes:VolumeAttachment",
}
