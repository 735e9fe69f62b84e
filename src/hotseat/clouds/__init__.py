"""One narrow interface to a cloud, and its back ends. Nothing here knows about templates."""
