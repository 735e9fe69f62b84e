"""Whose stack is whose, and with which rights the cloud is reached."""
