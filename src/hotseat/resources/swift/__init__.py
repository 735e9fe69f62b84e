"""Containers of objects."""

TYPES = {"OS::Swift::Container": "containers:Container"}
