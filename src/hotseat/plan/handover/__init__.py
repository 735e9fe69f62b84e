"""Orders the release of what can have only one holder before its take, or refuses the plan."""
