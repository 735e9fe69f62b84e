"""What a cloud has: hosts, flavors, aggregates and quotas, and the files that describe them."""
