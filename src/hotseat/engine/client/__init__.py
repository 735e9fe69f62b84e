"""All that the command line asks of the engine, as plain requests and results."""
