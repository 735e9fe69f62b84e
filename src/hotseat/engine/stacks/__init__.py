"""The use cases that plan, change and delete one stack."""
