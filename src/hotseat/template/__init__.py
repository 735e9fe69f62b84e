"""Text to a checked template, as Heat reads it. Nothing here reads a file or a URL."""
