"""Run OpenStack Heat templates unchanged, and place the whole stack before building it."""
