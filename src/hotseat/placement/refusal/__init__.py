"""Turns a proof that there is no placement into what a user needs: the cause, and the cures."""
