"""Writes results for people."""
