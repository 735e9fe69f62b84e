"""The use cases. Fronts import these, and nothing of the store or of execution."""
