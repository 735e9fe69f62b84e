"""Evaluates a resource's definition against records: when planning, and again when building."""
