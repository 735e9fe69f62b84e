"""The embedded cloud, watched, and with every way of misbehaving that the tests need."""

import os
from collections import Counter
from typing import ClassVar

from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.cloud import LocalCloud
from hotseat.engine.home import HomeWorkspace


class Crash(Exception):
    """The process has died."""


def _intercepted(verb):
    def call(self, *arguments):
        real = getattr(super(InterceptedCloud, self), verb)
        instead = self.intercepts.get(verb)
        return instead(real, *arguments) if instead else real(*arguments)

    return call


class InterceptedCloud(LocalCloud):
    """`intercepts[verb]` is called in place of that method, with the real one as first argument."""

    intercepts: ClassVar[dict] = {}
    survey, lacks, log = map(_intercepted, ("survey", "lacks", "log"))
    resolve, failure_of = map(_intercepted, ("resolve", "failure_of"))
    find, settle, read, search = map(_intercepted, ("find", "settle", "read", "search"))
    label, unlabel, labelled = map(_intercepted, ("label", "unlabel", "labelled"))
    create, update, act, delete = map(_intercepted, ("create", "update", "act", "delete"))


class FaultyCloud(InterceptedCloud):
    """`before` and `after` see each call that changes something, and may raise."""

    poll_seconds = 0.001

    def __init__(self, home):
        super().__init__(home / "cloud")
        self.made = Counter()
        self.history = []
        """After each change, the servers that exist, by id."""
        self.deleted = []
        """The ids for which a delete was sent."""
        self.behave()

    def behave(self):
        self.before = self.after = lambda verb, kind, subject: None
        self.disguises = {}
        """By id, fields that reads show in place of the real ones."""
        self.unseen = Counter()
        """By id, how many more reads leave the object out."""

    def read(self, kind, ids):
        found = super().read(kind, ids)
        hidden = {one for one in found if self.unseen[one] > 0}
        self.unseen.subtract(hidden)
        return {one: found[one] | self.disguises.get(one, {}) for one in found.keys() - hidden}

    def _watched(self, verb, kind, subject, *arguments):
        self.before(verb, kind, subject)
        result = getattr(super(), verb)(kind, subject, *arguments)
        if verb == "create":
            self.made[kind, arguments[0]] += 1
        self.history.append({found["id"]: found for found in self.search(Kind.SERVER, {})})
        self.after(verb, kind, subject)
        return result

    def create(self, kind, spec, token, label=None):
        return self._watched("create", kind, spec, token, label)

    def label(self, kind, object_id, label):
        return self._watched("label", kind, object_id, label)

    def unlabel(self, kind, object_id, label):
        return self._watched("unlabel", kind, object_id, label)

    def update(self, kind, object_id, changes):
        return self._watched("update", kind, object_id, changes)

    def act(self, kind, object_id, action, arguments):
        return self._watched("act", kind, object_id, action, arguments)

    def delete(self, kind, object_id):
        self.deleted.append(object_id)
        return self._watched("delete", kind, object_id)


class Fuse:
    """Blows at the n-th moment, before or after a journal write or a cloud call, for good."""

    _WRITES = ("begin", "commit", "redirect")

    def __init__(self, workspace, cloud, moments):
        self.left, self._store, self._cloud = moments, workspace.store, cloud
        cloud.before = cloud.after = self.burn
        for name in self._WRITES:
            setattr(self._store, name, self.around(getattr(self._store, name)))

    def burn(self, *call):
        self.left -= 1
        if self.left < 0:
            raise Crash

    def around(self, write):
        def guarded(*arguments, **keywords):
            self.burn()
            result = write(*arguments, **keywords)
            self.burn()
            return result

        return guarded

    def remove(self):
        self._cloud.before = self._cloud.after = lambda verb, kind, subject: None
        for name in self._WRITES:
            delattr(self._store, name)


def watched_workspace(home):
    cloud = FaultyCloud(home)
    return HomeWorkspace(
        home, database_url=os.environ.get("HOTSEAT_DATABASE_URL"), connect=lambda name: cloud
    ), cloud
