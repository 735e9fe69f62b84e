"""Seeded damage to documents. FUZZ_ROUNDS multiplies the rounds, and FUZZ_SEED gives other ones."""

import copy
import os
import random
import traceback
from contextlib import contextmanager

import yaml

ODD_VALUES = [
    *(None, True, False, 0, -1, 2, 0.5, 1e308, 10**30, float("inf"), float("nan")),
    *("", " ", "x", "0", "-1", "1.5", "nan", "²", "a/b", "a:b", "a,b", "a.yaml", "%index%", "{"),
    *("\0", "é\u202e", "\ud800", "x" * 300, "9" * 5000, "10.0.0.0/33", "::"),
    *([], {}, [None], [[]], [{}], ["x", "x"], [1, 2], {"x": None}, {"": ""}, {1: 2}, {"x": {}}),
    *({"get_param": "OS::stack_id"}, {"get_resource": "x"}, {"get_attr": []}, {"if": [1, 2, 3]}),
]
_ODD_BYTES = [b"\0", b"\xff", b"\t", b"\r", b"\n", b"\n---\n", b"\xef\xbb\xbf", b"!!binary "]
_ODD_BYTES += [b"&a ", b"*a", b"<<: ", b"? ", b"- ", b": ", b'"', b"'", b"[", b"{", b",", b"|"]


def rounds(usually):
    """A seed and a generator for each round, so that one round can be run again alone."""
    first = int(os.environ.get("FUZZ_SEED", 0))
    for seed in range(first, first + usually * int(os.environ.get("FUZZ_ROUNDS", 1))):
        yield seed, random.Random(seed)


def _slots(value):
    """Each (container, key) within a document."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


def mutated(document, chance):
    """A copy in which a value or two are odd, missing, misplaced or under another key."""
    document = copy.deepcopy(document)
    for _ in range(chance.choice([1, 1, 1, 2])):
        if not (slots := list(_slots(document))):
            break
        (holder, key), (other, other_key) = chance.choice(slots), chance.choice(slots)
        odd = copy.deepcopy(chance.choice(ODD_VALUES))
        match chance.choice(["odd", "odd", "odd", "graft", "wrap", "drop", "rekey"]):
            case "graft":
                holder[key] = copy.deepcopy(other[other_key])
            case "wrap":
                holder[key] = chance.choice([[holder[key]], {"x": holder[key]}])
            case "drop":
                del holder[key]
            case "rekey" if isinstance(holder, dict):
                holder[other_key if isinstance(odd, dict | list) else odd] = holder.pop(key)
            case _:
                holder[key] = odd
    return document


def mangled(data, chance):
    """The bytes, cut short, or with a few of them replaced."""
    at = chance.randrange(len(data) + 1)
    if chance.random() < 0.2:
        return data[:at]
    return data[:at] + chance.choice(_ODD_BYTES) + data[at + chance.choice([0, 1, 8]) :]


def damaged_yaml(text, chance):
    """Mostly still YAML, since what does not parse gets no further than the parser."""
    try:
        if chance.random() < 0.85:
            document = mutated(yaml.safe_load(text), chance)
            return yaml.safe_dump(document, sort_keys=False).encode()
    except (yaml.YAMLError, ValueError, RecursionError):
        pass
    return mangled(text.encode(), chance)


class Crashes(dict):
    """For each line that raised, the first seed that got there, with the traceback's end."""

    def add(self, seed, error):
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "hotseat" in frame.filename][-3:] or frames[-1:]
        story = f"seed {seed}\n{''.join(traceback.format_list(own))}{error!r:.200}"
        self.setdefault((own[-1].filename, own[-1].lineno), story)

    @contextmanager
    def noting(self, seed):
        try:
            yield
        except Exception as error:  # noqa: BLE001 - one run reports them all
            self.add(seed, error)

    def assert_none(self):
        assert not self, "\n\n".join(["", *self.values()])
