"""A broken file that the registry names is an error where it is used, and otherwise a warning."""

from collections.abc import Iterable

from hotseat.diagnostics import Problems
from hotseat.plan.evaluate.scope import EvalContext
from hotseat.plan.graph import Node
from hotseat.resources.container import Container
from hotseat.template.paths import is_template_name, join
from hotseat.template.secrecy import texts
from hotseat.template.values import Value


def check_registry_files(
    context: EvalContext, roots: Iterable[Node], problems: Problems, *, warn: bool
) -> None:
    named = context.environment.files
    broken = {file: found for file in named if (found := context.library.faults(file, named[file]))}
    if not broken:
        return
    used = set[str]()
    for node in (inner for root in roots for inner in root.walk(samples=True)):
        used.add(node.planned.type)
        # What it holds is decided half way through the build, too late to refuse anything.
        if node.deferred and isinstance(node.type, Container):
            used.update(_within_reach(context, node))
    for file, faults in broken.items():
        if file in used:
            problems.extend(faults)
        elif warn and set(faults).isdisjoint(problems):
            first = faults[0]
            cause = first.message if first.location == named[file] else str(first)
            problems.warn(named[file], f"no resource uses this file, which is broken: {cause}")


def _within_reach(context: EvalContext, node: Node) -> set[str]:
    """The files to which any text in a container's properties or templates leads as a type."""
    library, reached = context.library, set[str]()
    given = [node.source.properties, node.planned.properties]
    pending: list[tuple[str, Value]] = [(node.source.location.file, given)]
    if node.template:
        pending.append((node.template.file, node.template.document))
    while pending:
        base, value = pending.pop()
        for word in texts(value):
            name = context.environment.resolve(word, node.address)
            file = join(base, name) if name == word and is_template_name(name) else name
            if is_template_name(file) and file not in reached:
                reached.add(file)
                if file in library.files and (inner := library.template(file, Problems())):
                    pending.append((file, inner.document))
    return reached
