"""Collections on the scripted server that keep what they are sent, as Neutron's do."""

from uuid import uuid4

from support.scripted_openstack import HANG_UP, Reply, not_found

NEUTRON = "/neutron/v2.0"
_NOT_FILTERS = {"limit", "fields", "marker", "sort_key", "sort_dir"}


def serve(remote, path, envelope, extension=None, *, hangs_up=False, **defaults):
    """Gives the objects by id. If it `hangs_up`, the reply to each creation is lost."""
    kept, root = {}, NEUTRON + path

    def make(request):
        made = defaults | request.body[envelope] | {"id": str(uuid4()), "project_id": "demo"}
        kept[own := made["id"]] = made

        def while_kept(answer):
            return lambda sent: answer(sent) if own in kept else not_found(sent)

        remote.on(f"GET {root}/{own}", while_kept(lambda _: {envelope: made}))
        change = while_kept(lambda sent: made.update(sent.body[envelope]) or {envelope: made})
        remote.on(f"PUT {root}/{own}", change)
        remote.on(f"DELETE {root}/{own}", while_kept(lambda _: kept.pop(own) and Reply(204, "")))
        return HANG_UP if hangs_up else Reply(201, {envelope: made})

    def listing(request):
        asked = {k: v.split(",") for k, v in request.query.items() if k not in _NOT_FILTERS}
        found = [one for one in kept.values() if all(one.get(k) in asked[k] for k in asked)]
        return {f"{envelope}s": found}

    remote.on(f"POST {root}", make)
    remote.on(f"GET {root}", listing)
    if extension:
        remote.on(f"GET {NEUTRON}/extensions/{extension}", {"extension": {"alias": extension}})
    return kept
