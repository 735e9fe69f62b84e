"""The documents that fronts show. Nothing here changes anything."""
