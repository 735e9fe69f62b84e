"""Stacks that stand already: taken from Heat, handed back to it, or recovered from the cloud."""
