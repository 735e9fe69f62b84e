"""The use cases, and the loop that carries a plan out.

The engine knows no resource type by name, and prints nothing. An operation is one idempotent
"bring this stack to its goal": it can be run again at any time, by anyone.
"""
