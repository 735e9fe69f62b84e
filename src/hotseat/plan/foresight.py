"""Shows a planned value only where it will be that value."""

import re

from hotseat.plan.planner import Plan
from hotseat.template.values import Unknown, Value

KNOWN_LATER = "(known after apply)"
_ID_PREFIX = re.compile(r"(?=([0-9a-f]{8}))")


class Foresight:
    """A new stack, nested stack or group gets its id from the plan that builds it.

    That may be another plan than the one that is shown, so such an id is not known, and nor is any
    text that is made of it.
    """

    def __init__(self, plan: Plan) -> None:
        standing = {record.token for record in plan.state.records}
        new = (node.planned for node in plan.nodes if node.planned.token not in standing)
        self._provisional = {r.token[:8] for r in new if isinstance(r.physical_id, str)}
        if plan.state.goal is None:
            self._provisional.add(plan.request.stack_id[:8])

    def shown(self, value: Value) -> Value:
        """As JSON, with words in place of what is not known yet."""
        if isinstance(value, dict):
            return {key: self.shown(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.shown(item) for item in value]
        if isinstance(value, str) and self._provisional:
            return value if self._provisional.isdisjoint(_ID_PREFIX.findall(value)) else KNOWN_LATER
        return KNOWN_LATER if isinstance(value, Unknown) else value
