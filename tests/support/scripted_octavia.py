"""Octavia on a scripted OpenStack, with a clock of its own and a balancer that checks its members.

An amphora's statuses are those that Octavia's health manager makes of HAProxy 2.6's. OVN ignores
weights. Both count a new member as healthy until its first check.
"""

from uuid import uuid4

from support.scripted_openstack import Reply

LBAAS = "/octavia/v2/lbaas"
_USUAL = {"provisioning_status": "ACTIVE", "operating_status": "ONLINE", "admin_state_up": True}


class Octavia:
    def __init__(self, remote):
        self.providers = ["amphora"]
        """The first is the default."""
        self.dead = set()
        """The addresses at which nothing answers."""
        self.reports_health = True
        self.after_change = lambda: None
        self.history = []
        """After each change or check that alters it, the addresses that get new requests."""
        self.now = 0
        self._remote = remote
        self._held = {
            many: {} for many in ("loadbalancers", "listeners", "pools", "healthmonitors")
        }
        self.members, self._checked_at = {}, {}
        remote.on(f"GET {LBAAS}/providers", self._list_providers)
        remote.on(f"GET {LBAAS}/l7policies", {"l7policies": []})
        for many in self._held:
            self._serve(f"{LBAAS}/{many}", many, self._held[many])

    def wait(self, seconds):
        self.now += seconds
        serving = sorted(
            one["address"] for one in self.members.values() if self._gets_requests(one)
        )
        if [serving] != self.history[-1:]:
            self.history.append(serving)

    def settings(self, *names):
        return {one["address"]: [one[name] for name in names] for one in self.members.values()}

    def _list_providers(self, request):
        return {"providers": [{"name": name} for name in self.providers]}

    def _first(self, many):
        return next(iter(self._held[many].values()), {})

    def _is_ovn(self):
        return self._first("loadbalancers")["provider"] == "ovn"

    def _is_checked(self, member):
        return self._first("healthmonitors") and self.now >= self._checked_at[member["id"]]

    def _is_down(self, member):
        return self._is_checked(member) and member["address"] in self.dead

    def _gets_requests(self, member):
        has_weight = member["weight"] or self._is_ovn()
        return member["admin_state_up"] and has_weight and not self._is_down(member)

    def _status(self, member):
        if not (self.reports_health and self._first("healthmonitors")):
            return member["operating_status"]
        if not member["admin_state_up"]:
            return "OFFLINE"
        if self._is_down(member):
            return "ERROR"
        is_idle = self._is_checked(member) and not member["weight"] and not self._is_ovn()
        return "DRAINING" if is_idle else "ONLINE"

    def _shown(self, many, one):
        """With the links of a cloud that has one balancer."""

        def ids(held):
            return [{"id": key} for key in held]

        links = {name: ids(self._held[name]) for name in ("loadbalancers", "listeners", "pools")}
        if monitor := self._first("healthmonitors"):
            links["healthmonitor_id"] = monitor["id"]
        if many == "members":
            return one | {"operating_status": self._status(one)}
        return one | links | {"members": ids(self.members)}

    def _serve(self, path, many, held):
        noun = many.removesuffix("s")

        def listing(request):
            self.wait(0.1)
            return {many: [self._shown(many, one) for one in held.values()]}

        def changed(one):
            self.wait(0.1)
            return self.after_change() or {noun: self._shown(many, one)}

        def add(fields):
            one = _USUAL | self._defaults(many) | fields | {"id": str(uuid4())}
            key, at = one["id"], f"{path}/{one['id']}"
            held[key] = one
            self._checked_at[key] = self.now + self._first("healthmonitors").get("delay", 0)
            gone = Reply(404, {"faultstring": f"{noun} {key} not found."})
            on = self._remote.on
            on(f"GET {at}", lambda _: {noun: self._shown(many, one)} if key in held else gone)
            on(f"PUT {at}", lambda request: one.update(request.body[noun]) or changed(one))
            on(f"DELETE {at}", lambda _: changed(held.pop(key)) if key in held else gone)
            if many == "pools":
                self._serve(f"{at}/members", "members", self.members)
            return one

        def batch(request):
            for fields in request.body[many]:
                same = [one for one in held.values() if one["address"] == fields["address"]]
                (one := same[0] if same else add(fields)).update(fields)
            return changed(one)

        self._remote.on(f"GET {path}", listing)
        self._remote.on(f"POST {path}", lambda request: changed(add(request.body[noun])))
        self._remote.on(f"PUT {path}", batch)

    def _defaults(self, many):
        at_first = "OFFLINE" if self._first("healthmonitors") else "NO_MONITOR"
        balancer = {"provider": self.providers[0], "vip_address": "192.0.2.1", "vip_port_id": None}
        return {
            "loadbalancers": balancer,
            "healthmonitors": {"max_retries_down": 3},
            "members": {"operating_status": at_first, "weight": 1, "backup": False},
        }.get(many, {"tags": []})
