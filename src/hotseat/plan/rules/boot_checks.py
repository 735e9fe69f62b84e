"""Tells the user what Nova would refuse of a server, and what the plan cannot check."""

from hotseat.diagnostics import Location, Problems, Severity
from hotseat.inventory.model import Flavor
from hotseat.placement.wording import listed
from hotseat.plan.graph import Action, Node
from hotseat.plan.rules.shapes import Shape
from hotseat.resources.base import Effect


class BootChecks:
    """What holds for a flavor is said once, at its first server."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._told: set[tuple[str, str]] = set()
        self._unchecked: dict[tuple[str, str], Location] = {}

    def warn_of_assumed(self, node: Node, flavor: Flavor) -> None:
        size = f"{flavor.vcpus} vCPU, {flavor.ram_mb} MB and {flavor.disk_gb} GB"
        if self._is_new(flavor.name, size):
            message = f"the flavor {flavor.name!r} is unknown, and is taken to have {size}"
            hint = "`hotseat cloud init --inventory` sets real flavors"
            self._problems.warn(node.source.locate(["flavor"]), message, hint)

    def warn_of_needs(self, node: Node, flavor: Flavor, shape: Shape) -> None:
        def at(who: str) -> Location:
            return node.source.locate(["flavor"] if who == flavor.name else [])

        for who, need in shape.unmodelled:
            if self._is_new(who, need):
                self._problems.warn(at(who), f"{who} asks for {need}, which placement cannot see")
        for who, need in shape.unchecked:
            if (who, need) not in self._unchecked:
                self._unchecked[who, need] = at(who)

    def refuse_unbootable(self, node: Node, shape: Shape, *, is_sample: bool) -> None:
        """It stops nothing that does not boot."""
        changing = {cause.property for cause in node.causes if cause.effect is Effect.INTERRUPT}
        is_made = node.action in (Action.CREATE, Action.REPLACE) and not node.revives
        reads_image = is_made or bool(changing - {"flavor"})
        fault = shape.mismatch or (
            ("image", shape.unusable) if shape.unusable and reads_image else None
        )
        if fault and (is_made or changing):
            is_sure = not is_sample and (node.action is Action.CREATE or node.certain)
            severity = Severity.ERROR if is_sure else Severity.WARNING
            self._problems.add(severity, node.source.locate([fault[0]]), fault[1])

    def refuse_rebuild(self, node: Node) -> None:
        message = "Nova refuses a rebuild with an image that asks otherwise of the host's cells"
        hint = "set image_update_policy: REPLACE"
        self._problems.error(node.source.locate(["image"]), message, hint)

    def finish(self) -> None:
        if self._unchecked:
            askers = listed(who for who, _ in self._unchecked)
            needs = dict.fromkeys(need.partition(" (")[0] for _, need in self._unchecked)
            message = (
                "the hosts' NUMA cells are not known, "
                f"so this is not checked for {askers}: {', '.join(needs)}"
            )
            hint = (
                "give hosts `cells` in the inventory, or on OpenStack in the file HOTSEAT_HARDWARE"
            )
            self._problems.warn(next(iter(self._unchecked.values())), message, hint)

    def _is_new(self, who: str, what: str) -> bool:
        is_new = (who, what) not in self._told
        self._told.add((who, what))
        return is_new
