"""Runs embedded servers' `user_data`: without root, without the user's files, with no route out.

Each stack gets a background process (`site`) that holds its network and its servers. The functions
here only leave notes for it, so any command can carry on where another stopped.
"""

from hotseat.clouds.local.sandbox.control import (
    expose,
    has_started,
    lacks,
    output,
    revive,
    site_of,
    start,
    stop,
)

__all__ = ["expose", "has_started", "lacks", "output", "revive", "site_of", "start", "stop"]
