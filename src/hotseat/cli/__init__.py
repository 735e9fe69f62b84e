"""The command line: a thin front over the engine. Each command loads only what it needs."""
