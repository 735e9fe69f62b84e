"""The versions of the template language, and which functions each one has."""

from collections.abc import Mapping
from dataclasses import dataclass

HOT_KEY = "heat_template_version"
AWS_KEY = "AWSTemplateFormatVersion"
HEAT_CFN_KEY = "HeatTemplateFormatVersion"

JUNO, KILO, LIBERTY, MITAKA = "2014-10-16", "2015-04-30", "2015-10-15", "2016-04-08"
NEWTON, OCATA, PIKE, QUEENS = "2016-10-14", "2017-02-24", "2017-09-01", "2018-03-02"
FIRST, ROCKY, WALLABY = "2013-05-23", "2018-08-31", "2021-04-16"

_DATES = (FIRST, JUNO, KILO, LIBERTY, MITAKA, NEWTON, OCATA, PIKE, QUEENS, ROCKY, WALLABY)
_ALIASES = {
    "newton": NEWTON,
    "ocata": OCATA,
    "pike": PIKE,
    "queens": QUEENS,
    "rocky": ROCKY,
    "wallaby": WALLABY,
}

_BORROWED = (
    "Ref",
    "Fn::Base64",
    "Fn::GetAZs",
    "Fn::Join",
    "Fn::MemberListToMap",
    "Fn::Replace",
    "Fn::ResourceFacade",
    "Fn::Select",
    "Fn::Split",
)
INTRODUCED = {
    "get_attr": FIRST,
    "get_file": FIRST,
    "get_param": FIRST,
    "get_resource": FIRST,
    "list_join": FIRST,
    "resource_facade": FIRST,
    "str_replace": FIRST,
    "digest": KILO,
    "repeat": KILO,
    "str_split": LIBERTY,
    "map_merge": MITAKA,
    "if": NEWTON,
    "map_replace": NEWTON,
    "yaql": NEWTON,
    "filter": OCATA,
    "str_replace_strict": OCATA,
    "contains": PIKE,
    "list_concat": PIKE,
    "list_concat_unique": PIKE,
    "make_url": PIKE,
    "str_replace_vstrict": PIKE,
}
REMOVED = dict.fromkeys(_BORROWED, JUNO) | {"Fn::Select": LIBERTY}
_IN_CONDITIONS = dict.fromkeys(("get_param", "equals", "not", "and", "or"), NEWTON) | {
    "contains": PIKE,
    "yaql": PIKE,
}


@dataclass(frozen=True, slots=True, eq=False)
class Version:
    name: str
    """Its date, also where the template gives an alias."""
    is_hot: bool
    functions: frozenset[str]
    """The names that are not plain data. Those in `removed` are refused."""
    condition_functions: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return self.name

    def since(self, date: str) -> bool:
        return self.is_hot and self.name >= date


def _hot(date: str) -> Version:
    def reached(dates: Mapping[str, str]) -> frozenset[str]:
        return frozenset(name for name, first in dates.items() if first <= date)

    functions = reached(INTRODUCED).union(_BORROWED)
    return Version(date, True, functions, reached(_IN_CONDITIONS), reached(REMOVED))


_CFN = frozenset({*_BORROWED, "Fn::FindInMap", "Fn::GetAtt"})
_CFN_CONDITIONS = frozenset({"Ref", "Fn::FindInMap", "Fn::Equals", "Fn::Not", "Fn::And", "Fn::Or"})

VERSIONS: Mapping[str, Mapping[str, Version]] = {
    HOT_KEY: {name: _hot(_ALIASES.get(name, name)) for name in (*_DATES, *_ALIASES)},
    AWS_KEY: {"2010-09-09": Version("2010-09-09", False, _CFN | {"Fn::If"}, _CFN_CONDITIONS)},
    HEAT_CFN_KEY: {"2012-12-12": Version("2012-12-12", False, _CFN)},
}
"""By the key that states the version, then by its value."""
