"""Carries out one stack's plan: journalled, fenced, and safe to run again at any time.

It imports no use case, and prints nothing.
"""
