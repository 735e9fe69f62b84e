"""A project of its own on the reference cloud, and each kind of token that Keystone gives in it."""

import secrets
from contextlib import ExitStack, contextmanager

import requests

_UNRESTRICTED = {"restricted credential": False, "unrestricted credential": True}


class Callers:
    def __init__(self, admin, cleanup):
        self._cleanup = cleanup
        self.url = admin["auth_url"].removesuffix("/v3") + "/v3"
        seeded = {"domain": {"id": "default"}}
        user = seeded | {"name": admin["username"], "password": admin["password"]}
        scope = {"project": seeded | {"name": admin["project_name"]}}
        self._admin_token = self._sign_in({"password": {"user": user}}, scope)
        self.name, self._password = f"callers-{secrets.token_hex(4)}", secrets.token_hex(16)
        self.domain = self.make("/domains", domain={"name": self.name})["id"]
        cleanup.callback(self.ask, "PATCH", f"/domains/{self.domain}", domain={"enabled": False})
        self._own = {"name": self.name, "domain_id": self.domain}
        self.project = self.make("/projects", project=self._own)["id"]

    def ask(self, method, path, token=None, **body):
        headers = {"X-Auth-Token": token or self._admin_token}
        reply = requests.request(
            method, self.url + path, json=body or None, headers=headers, timeout=60
        )
        assert reply.ok, reply.text
        return _content(reply)

    def make(self, path, method="POST", **body):
        made = self.ask(method, path, **body)
        self._cleanup.callback(
            self.ask, "DELETE", path if method == "PUT" else f"{path}/{made['id']}"
        )
        return made

    def user(self, name, *roles):
        """Its id. It goes with the domain."""
        user = {"name": name, "domain_id": self.domain, "password": self._password}
        user_id = self.ask("POST", "/users", user=user)["id"]
        for role in roles:
            self.role("PUT", f"users/{user_id}", role)
        return user_id

    def role(self, method, holder, name):
        (role,) = self.ask("GET", f"/roles?name={name}")
        self.ask(method, f"/projects/{self.project}/{holder}/roles/{role['id']}")

    def login(self, user_id):
        """As in clouds.yaml."""
        return {"auth_url": self.url, "user_id": user_id, "password": self._password}

    def token(self, user_id, kind="password"):
        """A federated user is always another than this one."""
        if kind == "password":
            return self._by_password(user_id, {"project": {"id": self.project}})
        if kind == "trust":
            return self._by_trust(user_id)
        if kind == "federation":
            return self._by_federation()
        asked = {"name": secrets.token_hex(4), "unrestricted": _UNRESTRICTED[kind]}
        path = f"/users/{user_id}/application_credentials"
        made = self.ask("POST", path, self.token(user_id), application_credential=asked)
        return self._sign_in({"application_credential": {k: made[k] for k in ("id", "secret")}})

    def _by_password(self, user_id, scope):
        user = {"id": user_id, "password": self._password}
        return self._sign_in({"password": {"user": user}}, scope)

    def _by_trust(self, trustor):
        trustee = self.user(f"trustee-{secrets.token_hex(4)}")
        trust = {"trustor_user_id": trustor, "trustee_user_id": trustee, "impersonation": True}
        trust |= {"project_id": self.project, "roles": [{"name": "member"}]}
        made = self.ask("POST", "/OS-TRUST/trusts", self.token(trustor), trust=trust)
        return self._by_password(trustee, {"OS-TRUST:trust": {"id": made["id"]}})

    def _by_federation(self):
        """An identity provider of our own, whose one user has roles only by a mapped group."""
        name = f"{self.name}-{secrets.token_hex(2)}"
        group = self.ask("POST", "/groups", group=self._own | {"name": name})["id"]
        self.role("PUT", f"groups/{group}", "member")
        local = [{"user": {"name": "{0}"}}, {"group": {"id": group}}]
        rules = [{"local": local, "remote": [{"type": "HTTP_X_TEST_USER"}]}]
        self.make(f"/OS-FEDERATION/mappings/{name}", "PUT", mapping={"rules": rules})
        provider = f"/OS-FEDERATION/identity_providers/{name}"
        self.make(provider, "PUT", identity_provider={"enabled": True, "domain_id": self.domain})
        self.ask("PUT", f"{provider}/protocols/mapped", protocol={"mapping_id": name})
        reply = requests.post(
            f"{self.url}{provider}/protocols/mapped/auth", headers={"X-Test-User": name}, timeout=60
        )
        assert reply.ok, reply.text
        unscoped = {"id": reply.headers["X-Subject-Token"]}
        return self._sign_in({"token": unscoped}, {"project": {"id": self.project}})

    def _sign_in(self, proof, scope=None):
        auth = {"identity": {"methods": list(proof), **proof}} | ({"scope": scope} if scope else {})
        reply = requests.post(f"{self.url}/auth/tokens", json={"auth": auth}, timeout=60)
        assert reply.ok, reply.text
        return reply.headers["X-Subject-Token"]


def _content(reply):
    """Without its envelope."""
    document = reply.json() if reply.content else {}
    return next((value for key, value in document.items() if key != "links"), None)


@contextmanager
def own_project(admin):
    """`admin` is the `auth` of an entry in clouds.yaml."""
    with ExitStack() as cleanup:
        yield Callers(admin, cleanup)
