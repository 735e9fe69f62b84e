"""The use cases that concern a whole cloud: its capacity, its hosts and its named groups."""
