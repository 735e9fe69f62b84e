"""What every route shares: routing, rights, limits and the request itself."""
