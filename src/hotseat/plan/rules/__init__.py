"""Translates server groups, Valet's groups, zones and hints into seats, and those into rules."""
