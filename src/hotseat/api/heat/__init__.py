"""Heat's v1 API, with its bodies, status codes and redirects."""

from hotseat.api.heat import (  # noqa: F401 - importing a module declares its routes
    abandon,
    actions,
    catalog,
    events,
    previews,
    resources,
    snapshots,
    software,
    stack_writes,
    stacks,
    validation,
)
from hotseat.api.heat.paths import full_paths, short_paths, stack_paths

# In this order, since `/stacks/detail` looks like `/stacks/NAME`, and `/stacks/NAME/events` like
# `/stacks/NAME/ID`.
routes = [*catalog.versions, *full_paths, *short_paths, *stack_paths]
