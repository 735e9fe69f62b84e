"""Places servers that are bound to cells. The solver around it counts only a host's totals."""
