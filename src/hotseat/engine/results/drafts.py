"""What an editor is told of a stack's source, and of a draft."""

from typing import TypedDict

from hotseat.engine.results.stacks import StackSummary


class StackSource(TypedDict):
    """`files` has every text by its path, but null for an environment that holds a secret.

    `version` changes with the files.
    """

    stack: StackSummary
    version: str
    template: str
    environments: list[str]
    files: dict[str, str | None]
    objective: str
    rollback: bool


class ParameterField(TypedDict):
    """`kept` is what the stack was given, and `default` what holds without that.

    Each is null where there is none, and empty where it is hidden.
    """

    name: str
    type: str
    label: str | None
    description: str | None
    group: str | None
    hidden: bool
    choices: list[str]
    kept: str | None
    default: str | None


class Outline(TypedDict):
    """The `paths` of all files that it leads to. `parameters` is null if it cannot be read."""

    paths: list[str]
    missing: list[str]
    parameters: list[ParameterField] | None
