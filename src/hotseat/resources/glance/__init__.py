"""Images."""

TYPES = {"OS::Glance::WebImage": "images:WebImage"}
