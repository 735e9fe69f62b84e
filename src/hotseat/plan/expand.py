"""Expands a stack into its graph, deciding on each resource as its dependencies are decided."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b

from hotseat.address import Address
from hotseat.diagnostics import Location, Problems, Severity, did_you_mean
from hotseat.plan import diff, references
from hotseat.plan.goal import Request, Standing
from hotseat.plan.graph import Action, Cause, Node, Source
from hotseat.plan.opening import (
    checked_properties,
    hidden_names,
    note_outputs,
    open_scope,
    report,
)
from hotseat.plan.scope import GroupScope, Scope, TemplateScope, Wish, World
from hotseat.plan.site import StackSite
from hotseat.plan.view import NESTED
from hotseat.resources.base import Effect, ResourceType
from hotseat.resources.container import Census, Container, Group, Member, Roster, ScalingGroup
from hotseat.resources.groups.nested import RemoteStack
from hotseat.resources.record import Record, State, id_from
from hotseat.resources.registry import find_type, type_names
from hotseat.template.evaluation import EvaluationError, Reference
from hotseat.template.library import is_template_name, join
from hotseat.template.parameters import facade_mismatch
from hotseat.template.properties import check_properties
from hotseat.template.schema import Finding
from hotseat.template.values import UNKNOWN, Unknown, is_known

MAX_RESOURCES = 500_000
MAX_NESTING = 32


class TooLarge(Exception):
    """The stack is past a limit. Expansion stops at once; the reason is among the problems."""


class _Placeholder(ResourceType):
    """Stands for a resource that cannot be planned, so that what follows is still checked."""

    name = "unknown"
    takes_anything = True


PLACEHOLDER = _Placeholder()


@dataclass(frozen=True, slots=True)
class Lineage:
    """What a resource inherits from the containers around it."""

    files: tuple[str, ...]
    depth: int = 0
    copies: int = 1
    """How many times over the stack holds this scope, as far as can be told."""
    needs: tuple[Address, ...] = ()
    region: str | None = None
    replaced: str | None = None
    """Why all that is inside is replaced."""
    joining: bool = False
    """Inside a member that is new to its group."""
    stirred: bool = False


class Expander:
    def __init__(
        self,
        request: Request,
        standing: Standing,
        world: World,
        site: StackSite,
        problems: Problems,
    ) -> None:
        self.request, self.standing, self.world, self.site = request, standing, world, site
        self.problems = problems
        self._count = 0
        self._validated: set[str] = set()
        self._current = {r.address: r for r in standing.records if not r.retired}
        self._retired: defaultdict[Address, list[Record]] = defaultdict(list)
        self._ailing: set[Address] = set()
        for record in standing.records:
            drift = standing.drifts.get(record.token, diff.NO_DRIFT)
            if record.retired:
                self._retired[record.address].append(record)
            elif record.failed or drift.missing or drift.fault:
                self._ailing.update(record.address.lineage())
        self._domains: defaultdict[Address, list[object]] = defaultdict(list)
        for address, domains in standing.domains.items():
            for enclosing in address.lineage():
                self._domains[enclosing].extend(domains)

    def template(self, scope: TemplateScope, lineage: Lineage) -> tuple[list[Node], bool]:
        """The scope's nodes, and whether it is known which resources it has."""
        template, problems = scope.template, self.problems
        first_use = template.file not in self._validated
        self._validated.add(template.file)
        holds = {name: self._holds(scope, name) for name in template.resources}
        scope.enabled = {name: None for name, verdict in holds.items() if verdict is not False}
        self._admit(len(scope.enabled), lineage, Location(template.file, 1))
        found, needs = {}, {}
        for name in scope.enabled:
            validate = (
                first_use and holds[name] is True and not self._is_inert(scope, name, lineage)
            )
            found[name], needs[name] = self._needs(scope, name, validate)
        alike = Counter(template.resources[name].type for name in scope.enabled)
        nodes: dict[str, Node] = {}
        for name in references.in_order(scope, needs, problems):
            definition = template.resources[name]
            source = Source(definition.location, definition.type_location, definition.properties)
            before = problems.error_count
            reads = {ref.resource: None for ref in found[name]}
            for reference in found[name]:
                if reference.path and reference.resource in nodes:
                    references.check_attribute(nodes[reference.resource], reference, problems)
            sound = holds[name] is True and problems.error_count == before
            inherited = lineage
            if not lineage.stirred and any(n in nodes and nodes[n].stirred for n in reads):
                inherited = replace(lineage, stirred=True)
            if alike[definition.type] > 1 and is_template_name(definition.type):
                inherited = replace(inherited, copies=lineage.copies * alike[definition.type])
            after = [scope.address.child(needed) for needed in needs[name]]
            wish = self._wish(scope, name, lineage) if sound else None
            nodes[name] = self._node(scope, name, definition.type, wish, source, after, inherited)
            nodes[name].reads = [scope.address.child(read) for read in reads]
        if first_use:
            self._check_outputs(scope, nodes)
        return list(nodes.values()), is_known(list(holds.values()))

    def _holds(self, scope: TemplateScope, name: str) -> bool | Unknown:
        try:
            return scope.evaluator.holds(scope.template.resources[name].condition)
        except EvaluationError as error:
            self._refuse(error)
            return UNKNOWN

    def _needs(
        self, scope: TemplateScope, name: str, validate: bool
    ) -> tuple[list[Reference], list[str]]:
        definition, problems = scope.template.resources[name], self.problems
        found = []
        for expression in references.expressions(definition):
            if validate:
                scope.evaluator.validate(expression, problems)
            found += references.references_in(scope, expression, problems)
        for reference in found:
            if reference.resource not in scope.enabled:
                references.refuse_unknown(scope, reference, problems)
        for needed, location in definition.depends_on:
            if needed not in scope.template.resources:
                hint = did_you_mean(needed, scope.template.resources)
                problems.error(location, f"there is no resource {needed!r} to depend on", hint)
        names = (*(ref.resource for ref in found), *(name for name, _ in definition.depends_on))
        return found, [name for name in dict.fromkeys(names) if name in scope.enabled]

    def _check_outputs(self, scope: TemplateScope, nodes: dict[str, Node]) -> None:
        for output in scope.template.outputs.values():
            try:
                if scope.evaluator.holds(output.condition) is not True:
                    continue
            except EvaluationError as error:
                self._refuse(error)
                continue
            scope.evaluator.validate(output.value, self.problems)
            for reference in references.references_in(scope, output.value, Problems()):
                if node := nodes.get(reference.resource):
                    # In Heat, an output that a nested template lacks only fails this output.
                    if node.type is not NESTED:
                        references.check_attribute(node, reference, self.problems)
                elif reference.path is not None:
                    references.refuse_unknown(scope, reference, self.problems)

    def _wish(self, scope: TemplateScope, name: str, lineage: Lineage) -> Wish | None:
        resources = scope.template.resources
        try:
            return scope.wish(name, inert=self._is_inert(scope, name, lineage))
        except EvaluationError as error:
            # A reference to what does not exist has been reported already.
            found = references.references_in(scope, resources[name].properties, Problems())
            if all(reference.resource in scope.enabled for reference in found):
                self._refuse(error)
            return None

    def _is_inert(self, scope: TemplateScope, name: str, lineage: Lineage) -> bool:
        written, address = scope.template.resources[name].type, scope.address.child(name)
        mapped = self.world.environment.resolve(written, address, skip=lineage.files)
        kind = None if is_template_name(mapped) else find_type(mapped)
        return kind is not None and kind.inert

    def _refuse(self, error: EvaluationError) -> None:
        self.problems.error(error.location, error.message, error.hint)

    def _admit(self, count: int, lineage: Lineage, location: Location) -> None:
        self._count += count
        if max(self._count, count * lineage.copies) > MAX_RESOURCES:
            self.problems.error(location, f"the stack has more than {MAX_RESOURCES:,} resources")
            raise TooLarge
        if lineage.depth > MAX_NESTING:
            self.problems.error(location, f"resources are nested more than {MAX_NESTING} deep")
            raise TooLarge

    def _node(
        self,
        scope: Scope,
        name: str,
        written: object,
        wish: Wish | None,
        source: Source,
        after: Sequence[Address],
        lineage: Lineage,
    ) -> Node:
        address, before = scope.address.child(name), self.problems.error_count
        token = blake2b(f"{self.request.seed}/{address}".encode(), digest_size=16).hexdigest()
        planned = Record(token, address, "", {}, Unknown(address), state=State.COMPLETE)
        planned.needs, planned.region = [*after, *lineage.needs], lineage.region
        node = Node(address, PLACEHOLDER, source, planned, self._current.get(address), after=after)
        node.stirred = lineage.stirred
        if isinstance(written, str):
            self._find_type(node, written, lineage)
        elif not isinstance(written, Unknown):
            self.problems.error(source.type_location, "a member needs a type")
        if wish and node.type is not PLACEHOLDER:
            self._describe(node, wish, lineage)
        unusable = self.problems.error_count > before or node.type is PLACEHOLDER
        if unusable or wish is None or isinstance(wish.properties, Unknown):
            node.deferred = "its definition"
        if node.deferred or wish is None:
            self._defer(node)
            return node
        retired = self._retired.get(address, ())
        forced = lineage.replaced or self._used_up(node)
        diff.decide(node, retired, self.standing.drifts, self.site, forced=forced)
        self._check_change(node)
        if self.request.sizes and not lineage.joining and _must_wait(node):
            self._hold(node)
            return node
        self._register(node)
        if isinstance(node.type, Container):
            self._inside(node, wish, lineage)
        return node

    def _used_up(self, node: Node) -> str | None:
        earlier, request = self.standing.goal, self.request
        if not node.type.is_single_use or earlier is None:
            return None
        same_files = request.library.files.items() <= earlier.files.items()
        same = same_files and earlier.parameters == request.goal.parameters
        return None if same else "every update needs a new one"

    def _register(self, node: Node) -> None:
        self.site.add(node)
        if node.type is PLACEHOLDER:
            self.world.view.records.pop(node.address, None)
        else:
            self.world.view.records[node.address] = node.planned

    def _defer(self, node: Node) -> None:
        if node.record and not node.record.unborn:
            node.planned.token = node.record.token
        node.action = Action.UPDATE if node.record else Action.CREATE
        node.planned.attributes, node.planned.data = {}, {"deferred": True}
        node.children = ()
        self._register(node)

    def _hold(self, node: Node) -> None:
        node.waiting = node.stirred and node.action is not Action.KEEP
        node.action, node.stirred, node.revives = Action.KEEP, False, None
        node.held = True
        if node.record is None:
            self.site.add(node)
            return
        node.planned = node.record
        self._register(node)
        if isinstance(node.type, Container):
            inside = (r for at, r in self._current.items() if at.within(node.address))
            self.world.view.records |= {record.address: record for record in inside}

    def _find_type(self, node: Node, written: str, lineage: Lineage) -> None:
        problems, at = self.problems, node.source.type_location
        name = self.world.environment.resolve(written, node.address, skip=lineage.files)
        node.planned.written_type, node.planned.type = written, name
        if not is_template_name(name):
            if kind := find_type(name):
                node.type = kind
            else:
                ways_out = "install a plug-in for it, or map it to OS::Heat::None in an environment"
                close = did_you_mean(name, type_names())
                hint = f"{close} Otherwise {ways_out}" if close else ways_out
                problems.error(at, f"unknown resource type {name!r}", hint)
            return
        node.planned.type = name = join(lineage.files[-1], name) if name == written else name
        if name in lineage.files:
            problems.error(at, f"the template {written} includes itself")
            return
        with problems.included_from(node.source.location):
            node.template = self.world.library.template(name, problems, at)
        if node.template:
            node.type = NESTED
            facade = None if is_template_name(written) else find_type(written)
            defaults = self.world.environment.parameter_defaults
            if facade and (
                why := facade_mismatch(
                    node.template, facade.properties, facade.attributes, defaults
                )
            ):
                problems.error(at, f"{name} cannot stand in for {written}: {why}")

    def _describe(self, node: Node, wish: Wish, lineage: Lineage) -> None:
        """Fill in the record that a new resource would have."""
        kind, planned, findings = node.type, node.planned, list[Finding]()
        planned.deletion_policy, planned.metadata = wish.deletion_policy, wish.metadata or {}
        if wish.external_id is not None:
            self._describe_external(node, wish)
            return
        shared = kind.name in wish.checked
        planned.properties = properties = checked_properties(kind, wish, findings, self.site)
        planned.hidden = hidden_names(kind, wish, properties)
        for name in planned.hidden:
            self.world.view.secrets.keep(properties.get(name) if name not in wish.hidden else None)
        if isinstance(wish.properties, Unknown):
            return
        if not shared and not _any_error(findings):
            findings += kind.check(properties, self.site)
        if wish.deletion_policy == "Snapshot" and not kind.can_snapshot:
            findings.append(Finding([], f"{planned.written_type} has no Snapshot deletion_policy"))
        if wish.update_policy and not kind.update_policy and not kind.inert:
            findings.append(Finding([], f"{planned.written_type} takes no update_policy"))
        report(findings, node.source, self.problems)
        if _any_error(findings):
            wish.checked.clear()
        elif isinstance(kind, Container):
            planned.physical_id = id_from(planned.token)
            if isinstance(kind, RemoteStack):
                self._describe_remote(node, kind, lineage)
        else:
            planned.attributes = kind.predict(properties)

    def _describe_external(self, node: Node, wish: Wish) -> None:
        planned, kind, location = node.planned, node.type.kind, node.source.location
        if not isinstance(wish.external_id, str | int) or isinstance(node.type, Container):
            message = "external_id must be text that is known in advance, and no group or stack's"
            self.problems.error(location, message)
            return
        planned.external, planned.physical_id = True, str(wish.external_id)
        if node.record and node.record.external and node.record.physical_id != planned.physical_id:
            self.problems.error(location, "external_id cannot change", "rename the resource")
        if kind:
            found = self.site.catalog.resolve(kind, planned.physical_id)
            if isinstance(found, dict):
                planned.attributes = node.type.attributes_of(found)
            else:
                self.problems.error(location, f"external_id: {found}")

    def _describe_remote(self, node: Node, kind: RemoteStack, lineage: Lineage) -> None:
        text, region = node.planned.properties["template"], kind.region(node.planned.properties)
        if not is_known([text, region]):
            node.deferred = "its template"
            return
        node.planned.region = region or lineage.region
        with self.problems.included_from(node.source.location):
            name = f"{lineage.files[-1]}#{node.address.name}"
            node.template = self.world.library.inline(text, name, self.problems)
        if node.template is None:
            node.deferred = "its template"

    def _check_change(self, node: Node) -> None:
        """Refuse what the type or the environment forbids."""
        if not node.causes or node.record is None or self.request.rolling_back:
            return
        frozen = [name for name, schema in node.type.properties.items() if schema.immutable]
        if node.template and node.type is NESTED:
            frozen = [name for name, known in node.template.parameters.items() if known.immutable]
        for cause in node.causes:
            if not cause.property or not cause.certain or node.record.unborn:
                continue
            why = f"{cause.property} cannot be changed" if cause.property in frozen else None
            if not why and not node.replaces:
                old, new = node.record.properties, node.planned.properties
                why = node.type.refusal(cause.property, old, new)
            if why:
                self.problems.error(node.source.locate([cause.property]), f"{node.address}: {why}")
        restricted = self.world.environment.restricted_actions(node.address)
        if node.action in restricted and node.certain:
            why = ", ".join(c.property or c.note or "" for c in node.causes)
            message = f"restricted_actions forbids to {node.action} {node.address} ({why})"
            self.problems.error(node.source.location, message)

    def _inside(self, node: Node, wish: Wish, outer: Lineage) -> None:
        planned, problems = node.planned, self.problems
        lineage = replace(
            outer,
            files=(*outer.files, node.template.file) if node.template else outer.files,
            depth=outer.depth + 1,
            needs=tuple(planned.needs),
            region=planned.region,
            replaced=f"{node.address} is replaced" if node.replaces else None,
            stirred=node.stirred,
        )
        scope = open_scope(self.world, node, planned, wish, planned.properties, problems, self.site)
        if isinstance(scope, GroupScope):
            self._group(node, scope, wish, lineage)
        else:
            with problems.included_from(node.source.location):
                node.children, complete = self.template(scope, lineage)
                note_outputs(planned, scope)
            node.deferred = None if complete else "a condition in its template"
        if node.deferred:
            self._defer(node)
            return
        node.stirred = node.stirred or any(child.stirred for child in node.children)
        if node.action is Action.KEEP and node.record and (why := _inner_change(node, node.record)):
            node.action, node.causes = Action.UPDATE, [Cause(Effect.UPDATE, note=why)]

    def _group(self, node: Node, scope: GroupScope, wish: Wish, lineage: Lineage) -> None:
        kind, properties = node.type, node.planned.properties
        assert isinstance(kind, Group)
        findings: list[Finding] = []
        policy = wish.update_policy if kind.update_policy and wish.update_policy else {}
        if not isinstance(policy, dict):
            self.problems.error(node.source.location, "update_policy must be a map")
            policy = {}
        policy = check_properties(kind.update_policy, policy, findings)
        for found in findings:
            message = f"update_policy: {found.message}"
            self.problems.add(found.severity, node.source.location, message, found.hint)
        unknown = kind.undecided(properties)
        if unknown or _any_error(findings):
            node.deferred = f"its {', '.join(unknown)}"
            return
        node.roster = roster = kind.roster(properties, policy, self._census(node))
        report(list(roster.findings), node.source, self.problems)
        self._admit(len(roster.members), lineage, node.source.location)
        earlier = {} if node.replaces or node.record is None else node.record.data
        cooldown = {key: earlier[key] for key in ("cooldown_until",) if key in earlier}
        node.planned.data = {**cooldown, **roster.data, "members": list(roster.members)}
        node.stirred = node.stirred or node.address in self.request.sizes
        lineage = replace(lineage, copies=lineage.copies * max(len(roster.members), 1))
        joining = replace(lineage, joining=True)
        source = replace(node.source, prefix=(*node.source.prefix, *kind.definition))
        children: list[Node] = []
        for name in roster.members:
            after = [children[-1].address] if roster.in_order and children else []
            known = self._current.get(node.address.child(name))
            inherited = lineage if known and not known.unborn else joining
            children.append(self._member(scope, name, source, after, inherited))
        if _needs_spare(roster, children):
            node.spare = self._member(scope, roster.spare, source, (), joining)
            children.append(node.spare)
        node.children = children
        node.sample = children[0] if children else self._sample(node, scope, source, joining)

    def _member(
        self,
        scope: GroupScope,
        name: str,
        source: Source,
        after: Sequence[Address],
        lineage: Lineage,
    ) -> Node:
        member: Member = scope.member(name)
        try:
            wish = scope.wish_of(member)
        except EvaluationError as error:
            self._refuse(error)
            wish = None
        return self._node(scope, name, member.type, wish, source, after, lineage)

    def _sample(self, node: Node, scope: GroupScope, source: Source, lineage: Lineage) -> Node:
        """Check the member that an empty group would have."""
        assert node.roster is not None
        if isinstance(node.type, ScalingGroup):
            return self._member(scope, node.roster.spare, source, (), lineage)
        # A count of 0 is how templates switch a part off, and Heat then looks no further.
        problems, self.problems = self.problems, Problems()
        validated = set(self._validated)
        try:
            return self._member(scope, node.roster.spare, source, (), lineage)
        finally:
            for found in self.problems:
                if found.severity is Severity.ERROR:
                    problems.warn(found.location, f"once the group has members: {found.message}")
            self.problems, self._validated = problems, validated

    def _census(self, node: Node) -> Census:
        record, most = node.record, MAX_RESOURCES + 1
        size = self.request.sizes.get(node.address)
        if record is None or node.replaces or "members" not in record.data:
            return Census(most, size=size)
        members = {name: node.address.child(name) for name in record.data["members"]}
        standing = {name: self._current[at] for name, at in members.items() if at in self._current}
        redefined = any(cause.property and cause.effect for cause in node.causes)
        return Census(
            most,
            record,
            redefined=redefined and not self.request.sizes,
            size=size,
            failed={n for n, at in members.items() if at in self._ailing or n not in standing},
            ids={name: NESTED.reference(member) for name, member in standing.items()},
            domains={n: self._domains[at] for n, at in members.items() if at in self._domains},
            crowd=self.standing.crowd,
        )


def _any_error(findings: list[Finding]) -> bool:
    return any(found.severity is Severity.ERROR for found in findings)


def _must_wait(node: Node) -> bool:
    """Whether a signal may not make this change: it only updates what follows the group."""
    if isinstance(node.type, Container):
        return node.record is None or node.replaces
    in_place = node.action is Action.UPDATE and not node.interrupts
    return node.action is not Action.KEEP and not (in_place and node.stirred)


def _inner_change(node: Node, record: Record) -> str | None:
    if node.roster and (before := record.data.get("members")) != list(node.roster.members):
        return f"it goes from {len(before or ())} to {len(node.roster.members)} members"
    if any(child.action is not Action.KEEP for child in node.children):
        return "something in it changes"
    same = node.planned.attributes == record.attributes and node.planned.data == record.data
    return None if same else "its outputs change"


def _needs_spare(roster: Roster, members: Sequence[Node]) -> bool:
    """Whether no member can be interrupted without going below `min_in_service`."""
    if not roster.rolling or roster.rolling.min_in_service < len(members):
        return False
    return any(member.in_service and member.is_interrupted for member in members)
