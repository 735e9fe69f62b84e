"""How much the template language takes. Each limit is far above real use."""

FILE_BYTES = 64 * 1024 * 1024
FILES = 10_000
DEPTH = 100
"""Maps and lists inside one another, in a file or in a value."""
ALIASED_VALUES = 2_000_000
"""What a file's aliases may add to it. Each hundred characters of text count as a value."""
INCLUDE_DEPTH = 100
CONDITION_DEPTH = 50
"""Conditions that are defined by one another."""
RESULT_VALUES = 2_000_000
"""The size of what one function makes, counted as for aliases."""
RESULT_CHARACTERS = 64 * 1024 * 1024
YAQL_CHARACTERS = 20_000
YAQL_ITEMS = 100_000
YAQL_BYTES = 16 * 1024 * 1024
YAQL_SECONDS = 10
PATTERN_SECONDS = 1
PATTERN_LENGTH = 100_000
"""With counted repeats written out."""
