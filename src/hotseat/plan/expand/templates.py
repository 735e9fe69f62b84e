"""Expands a stack into its graph, deciding on each resource as its dependencies are decided."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from hotseat.address import Address
from hotseat.diagnostics import Location, did_you_mean
from hotseat.plan import diff
from hotseat.plan.definition import Definition
from hotseat.plan.evaluate.containers import (
    note_outputs,
    open_scope,
)
from hotseat.plan.evaluate.records import NESTED
from hotseat.plan.evaluate.regions import is_keystones
from hotseat.plan.evaluate.scope import GroupScope, Scope, TemplateScope
from hotseat.plan.expand import references
from hotseat.plan.expand.expansion import PLACEHOLDER, Expansion, Lineage
from hotseat.plan.expand.groups import expand_group
from hotseat.plan.expand.resources import check_change, check_creation, describe, give_type
from hotseat.plan.graph import Action, Cause, Node, Source
from hotseat.plan.rollback import Rollback, had_reached
from hotseat.resources.base import Effect
from hotseat.resources.container import Container
from hotseat.resources.record import Record, State, token_for
from hotseat.resources.registry import find_type
from hotseat.template.evaluation import EvaluationError, Reference
from hotseat.template.paths import is_template_name
from hotseat.template.values import UNKNOWN, Unknown, is_known

INNER_CHANGE = "something in it changes"


def expand_template(
    stack: Expansion, scope: TemplateScope, lineage: Lineage
) -> tuple[list[Node], bool]:
    """The scope's nodes, and whether it is known which resources it has."""
    template, problems = scope.template, stack.problems
    first_use = template.file not in stack.validated
    stack.validated.add(template.file)
    holds = {name: _holds(stack, scope, name) for name in template.resources}
    scope.enabled = {name: None for name, verdict in holds.items() if verdict is not False}
    stack.admit(len(scope.enabled), lineage, Location(template.file, 1))
    addresses = {name: scope.address.child(name) for name in scope.enabled}
    found, needs, inert = {}, {}, {}
    for name, address in addresses.items():
        inert[name] = _is_inert(stack, template.resources[name].type, address, lineage)
        validate = first_use and holds[name] is True and not inert[name]
        found[name], needs[name] = _needs(stack, scope, name, validate)
    alike = Counter(template.resources[name].type for name in scope.enabled)
    nodes: dict[str, Node] = {}
    for name in references.in_order(scope, needs, problems):
        declaration = template.resources[name]
        source = Source(declaration.location, declaration.type_location, declaration.properties)
        reads: dict[str, None] = {}
        inherited = lineage
        for reference in found[name]:
            reads[reference.resource] = None
            if not (read := nodes.get(reference.resource)):
                continue
            if reference.path:
                references.check_attribute(read, reference, problems)
            if read.follows_change and not inherited.follows_change:
                inherited = replace(lineage, follows_change=True)
        if alike[declaration.type] > 1 and is_template_name(declaration.type):
            inherited = replace(inherited, copies=lineage.copies * alike[declaration.type])
        after = [addresses[needed] for needed in needs[name]]
        definition = _define(stack, scope, name, inert[name]) if holds[name] is True else None
        nodes[name] = expand_node(
            stack, scope, name, declaration.type, definition, source, after, inherited
        )
        nodes[name].reads = [addresses.get(one) or scope.address.child(one) for one in reads]
    if first_use:
        _check_outputs(stack, scope, nodes)
    planned = [node for node in nodes.values() if not stack.leaves_out(node)]
    return planned, bool(stack.rollback) or is_known(list(holds.values()))


def _holds(stack: Expansion, scope: TemplateScope, name: str) -> bool | Unknown:
    try:
        return scope.evaluator.holds(scope.template.resources[name].condition)
    except EvaluationError as error:
        stack.refuse(error)
        return UNKNOWN


def _needs(
    stack: Expansion, scope: TemplateScope, name: str, validate: bool
) -> tuple[list[Reference], list[str]]:
    declaration, problems = scope.template.resources[name], stack.problems
    found = []
    for expression in references.expressions(declaration):
        found += scope.evaluator.references(expression, problems if validate else None)
    needs: dict[str, None] = {}
    for reference in found:
        if reference.resource in scope.enabled:
            needs[reference.resource] = None
        else:
            references.refuse_unknown(scope, reference, problems)
    for needed, location in declaration.depends_on:
        if needed in scope.enabled:
            needs[needed] = None
        elif needed not in scope.template.resources:
            hint = did_you_mean(needed, scope.template.resources)
            problems.error(location, f"there is no resource {needed!r} to depend on", hint)
    return found, list(needs)


def _check_outputs(stack: Expansion, scope: TemplateScope, nodes: dict[str, Node]) -> None:
    for output in scope.template.outputs.values():
        try:
            if scope.evaluator.holds(output.condition) is not True:
                continue
        except EvaluationError as error:
            stack.refuse(error)
            continue
        for reference in scope.evaluator.references(output.value, stack.problems):
            if node := nodes.get(reference.resource):
                # In Heat, an output that a nested template lacks only fails this output.
                if node.type is not NESTED:
                    references.check_attribute(node, reference, stack.problems)
            elif reference.path is not None:
                references.refuse_unknown(scope, reference, stack.problems)


def _define(stack: Expansion, scope: TemplateScope, name: str, inert: bool) -> Definition | None:
    """A value that fails is reported and then counts as unknown, so the rest is checked too."""
    # A rollback reports nothing, and must not take such a value for one that is yet to come.
    scope.evaluator.on_error = None if stack.rollback else stack.refuse_once
    try:
        return scope.define(name, inert=inert)
    except EvaluationError as error:
        stack.refuse_once(error)
        return None
    finally:
        scope.evaluator.on_error = None


def _is_inert(stack: Expansion, written: str, address: Address, lineage: Lineage) -> bool:
    mapped = stack.context.environment.resolve(written, address, skip=lineage.files)
    resource_type = None if is_template_name(mapped) else find_type(mapped)
    return resource_type is not None and resource_type.inert


def expand_node(
    stack: Expansion,
    scope: Scope,
    name: str,
    written: object,
    definition: Definition | None,
    source: Source,
    after: Sequence[Address],
    lineage: Lineage,
) -> Node:
    address, before = scope.address.child(name), stack.problems.error_count
    token = stack.state.promised.get(address) or token_for(stack.request.seed, address)
    planned = Record(token, address, "", {}, Unknown(address), state=State.COMPLETE)
    planned.needs, planned.region = [*after, *lineage.needs], lineage.region
    node = Node(address, PLACEHOLDER, source, planned, None, after=after)
    node.follows_change = lineage.follows_change
    if isinstance(written, str):
        give_type(stack, node, written, lineage)
    elif not isinstance(written, Unknown):
        stack.problems.error(source.type_location, "a member needs a type")
    if is_keystones(node.type.acts_on):
        planned.region = None
    node.record = stack.standing_at(address, planned.region)
    if stack.rollback and not lineage.joining:
        _roll_back(stack, stack.rollback, node, definition, lineage)
        return node
    if definition and node.type is not PLACEHOLDER:
        describe(stack, node, definition, lineage)
    stack.account_for(node)
    unusable = stack.problems.error_count > before or node.type is PLACEHOLDER
    if unusable or definition is None or isinstance(definition.properties, Unknown):
        node.deferred = "its definition"
    if node.deferred or definition is None:
        _defer(stack, node, lineage)
        return node
    if retired := stack.retired.get(address, []):
        retired = [one for one in retired if one.region == planned.region]
    forced = lineage.replaced or _used_up(stack, node)
    diff.decide(node, retired, stack.state, stack.lookups, forced=forced)
    check_change(stack, node)
    if stack.request.sizes and not lineage.joining and _must_wait(node):
        _hold(stack, node)
        return node
    check_creation(stack, node)
    _register(stack, node)
    if isinstance(node.type, Container):
        _inside(stack, node, definition, lineage)
    return node


def _roll_back(
    stack: Expansion,
    rollback: Rollback,
    node: Node,
    definition: Definition | None,
    lineage: Lineage,
) -> None:
    """A node that the goal cannot speak for is left out, and its records are restored as such."""
    prior, before = rollback.prior_of(node), stack.problems.error_count
    is_readable = rollback.left_out.isdisjoint(node.after)
    if not (is_readable or isinstance(node.type, Container)):
        prior = None
    follows = lineage.follows_change and is_readable
    if prior and definition and follows:
        describe(stack, node, definition, lineage)
    usable = (
        definition
        and is_known(definition.external_id)
        and not isinstance(definition.properties, Unknown)
    )
    is_sound = usable and follows and stack.problems.error_count == before
    if prior and not (is_sound and had_reached(prior, node)):
        definition = rollback.pin(node, prior, definition)
        if isinstance(node.type, Container):
            describe(stack, node, definition, lineage)
    if prior is None or definition is None or node.deferred or not rollback.decide(node, prior):
        rollback.left_out.add(node.address)
        return
    _register(stack, node)
    if isinstance(node.type, Container):
        _inside(stack, node, definition, lineage)


def _used_up(stack: Expansion, node: Node) -> str | None:
    earlier, request = stack.state.goal, stack.request
    if not node.type.is_single_use or earlier is None:
        return None
    same_files = request.library.files.items() <= earlier.files.items()
    same = same_files and earlier.parameters == request.goal.parameters
    return None if same else "every update needs a new one"


def _register(stack: Expansion, node: Node) -> None:
    stack.lookups.add(node)
    if node.type is PLACEHOLDER:
        stack.context.view.records.pop(node.address, None)
    else:
        stack.context.view.records[node.address] = node.planned


def _defer(stack: Expansion, node: Node, lineage: Lineage) -> None:
    if stack.request.sizes and not (
        lineage.joining or node.follows_change or node.type is PLACEHOLDER
    ):
        node.deferred = None
        _hold(stack, node)
        return
    if node.record and not node.record.never_created:
        node.planned.token = node.record.token
    node.action = Action.UPDATE if node.record else Action.CREATE
    node.planned.attributes, node.planned.data = {}, {"deferred": True}
    node.children = ()
    _register(stack, node)


def _hold(stack: Expansion, node: Node) -> None:
    node.waiting = node.follows_change and node.action is not Action.KEEP
    node.action, node.follows_change, node.revives = Action.KEEP, False, None
    node.held, node.children, node.roster, node.spare = True, (), None, None
    if node.record is None:
        stack.lookups.add(node)
        return
    node.planned = node.record
    _register(stack, node)
    if isinstance(node.type, Container):
        inside = (r for at, r in stack.current.items() if at.within(node.address))
        stack.context.view.records |= {record.address: record for record in inside}


def _inside(stack: Expansion, node: Node, definition: Definition, outer: Lineage) -> None:
    with stack.in_region(node.planned.region):
        _expand_container(stack, node, definition, outer)


def _expand_container(stack: Expansion, node: Node, definition: Definition, outer: Lineage) -> None:
    planned, problems = node.planned, stack.problems
    lineage = replace(
        outer,
        files=(*outer.files, node.template.file) if node.template else outer.files,
        depth=outer.depth + 1,
        needs=tuple(planned.needs),
        region=planned.region,
        replaced=f"{node.address} is replaced" if node.replaces else None,
        follows_change=node.follows_change,
    )
    given = planned.properties
    scope = open_scope(stack.context, node, planned, definition, given, problems, stack.directory)
    if isinstance(scope, GroupScope):
        expand_group(stack, node, scope, definition, lineage, expand_node)
    else:
        with problems.included_from(node.source.location):
            node.children, complete = expand_template(stack, scope, lineage)
            note_outputs(planned, scope)
        node.deferred = None if complete else "a condition in its template"
    if node.deferred:
        _defer(stack, node, outer)
        return
    holds_change = any(child.follows_change for child in node.children)
    if stack.request.sizes and not (node.follows_change or outer.joining):
        is_unfinished = any(inner.action is Action.CREATE for inner in node.walk())
        if _changes_size(node) or (is_unfinished and not holds_change):
            _hold(stack, node)
            return
    node.follows_change = node.follows_change or holds_change
    if node.action is Action.KEEP and node.record and (why := _inner_change(node, node.record)):
        node.action, node.causes = Action.UPDATE, [Cause(Effect.UPDATE, note=why)]


def _must_wait(node: Node) -> bool:
    """Whether a signal may not make this change: it only updates what follows the group."""
    if isinstance(node.type, Container):
        return node.record is None or node.replaces
    in_place = node.action is Action.UPDATE and not node.interrupts
    return node.action is not Action.KEEP and not (in_place and node.follows_change)


def _changes_size(node: Node) -> bool:
    """A goal that was never reached may ask that of a group which no signal has named."""
    members = node.record.data.get("members") if node.record else None
    return node.roster is not None and members != list(node.roster.members)


def _inner_change(node: Node, record: Record) -> str | None:
    if node.roster and (before := record.data.get("members")) != list(node.roster.members):
        return f"it goes from {len(before or ())} to {len(node.roster.members)} members"
    if any(child.action is not Action.KEEP for child in node.children):
        return INNER_CHANGE
    same = node.planned.attributes == record.attributes and node.planned.data == record.data
    return None if same else "its outputs change"
