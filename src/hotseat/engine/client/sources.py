"""A template and its inputs. Its files go along only where the engine cannot read them itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from hotseat.diagnostics import Problems
from hotseat.engine.files import load, read_file, read_file_or_url
from hotseat.plan.goal import NOTHING, Goal

Fetch = Callable[[str], bytes]


@dataclass(frozen=True, slots=True)
class Sources:
    template: str
    """Empty to keep the stack's."""
    environments: Sequence[str]
    parameters: Mapping[str, str]
    offline: bool = False
    files: Mapping[str, bytes] = field(default_factory=dict)
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """Why not, for each file that could not be sent."""

    @classmethod
    def named(
        cls,
        template: str | None,
        environments: Sequence[str],
        parameters: Mapping[str, str],
        *,
        offline: bool = False,
    ) -> "Sources":
        """From names as the user gives them."""
        goal = load(template or "", environments)
        return cls(goal.template if template else "", goal.environments, parameters, offline)

    @property
    def goal(self) -> Goal:
        return Goal(self.template, {}, list(self.environments), dict(self.parameters))

    def read_here(self, name: str) -> bytes:
        return read_file(name) if self.offline else read_file_or_url(name)

    def read_sent(self, name: str, otherwise: Fetch) -> bytes:
        if name in self.unreadable:
            raise OSError(self.unreadable[name])
        return self.files[name] if name in self.files else otherwise(name)

    def gathered(self) -> "Sources":
        """With every file that they lead to. What is wrong with any is left for the plan to say."""
        from hotseat.template.library import Library

        files, unreadable, ignored = dict[str, bytes](), dict[str, str](), Problems()

        def read(name: str) -> bytes:
            try:
                files[name] = self.read_here(name)
            except OSError as error:
                unreadable[name] = str(error)
                raise
            return files[name]

        library, name = Library(NOTHING.files, read), self.template or NOTHING.template
        if root := library.template(name, ignored):
            library.gather(name, ignored)
            library.environment(self.environments, root, ignored)
        return replace(self, files=files, unreadable=unreadable)
