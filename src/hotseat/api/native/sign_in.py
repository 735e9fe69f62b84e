"""Signing in behind Keystone."""
