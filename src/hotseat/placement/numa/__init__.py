"""NUMA cells: what fits them, which one Nova takes, and boot orders that land every server."""
