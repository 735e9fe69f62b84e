"""Stacks, their journals, reservations and events, on SQLite or PostgreSQL. It holds no logic.

`model` and `sealing` are cheap to import; the rest loads SQLAlchemy.
"""
