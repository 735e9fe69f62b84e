"""Servers, rules and hosts to a placement, or to a proof that there is none.

This package knows nothing of Heat, YAML or the store. Importing `model` is cheap; NumPy and
CP-SAT load only with the code that needs them.
"""
