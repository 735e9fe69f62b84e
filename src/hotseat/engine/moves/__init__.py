"""Moving servers of any project between hosts: evacuating, rebalancing and maintenance."""
