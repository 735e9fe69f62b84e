"""Signals from users, guests and alarms."""
