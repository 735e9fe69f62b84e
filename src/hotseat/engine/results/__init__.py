"""The shapes of what the use cases give: what `--json` prints, and what /hotseat/v1 answers."""
