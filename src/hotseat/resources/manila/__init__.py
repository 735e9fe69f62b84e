"""Shared file systems."""

TYPES = {
    "OS::Manila::SecurityService": "networks:SecurityService",
    "OS::Manila::Share": "shares:Share",
    "OS::Manila::ShareNetwork": "networks:ShareNetwork",
    "OS::Manila::ShareType": "shares:ShareType",
}
