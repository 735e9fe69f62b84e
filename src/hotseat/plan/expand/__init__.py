"""Turns a stack's templates into one flat graph, and decides on each resource on the way."""
