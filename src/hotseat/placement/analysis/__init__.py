"""Questions about servers that stand: why there, how many more, what if, and how to move them."""
