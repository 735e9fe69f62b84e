"""Runs stored operations and periodic work, for a server or as a process of its own."""
