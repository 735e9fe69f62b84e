"""Every function of every version, by name. `versions` says which a template may use."""

from collections.abc import Mapping

from hotseat.template.functions import cloudformation as cfn
from hotseat.template.functions import collections, query, text
from hotseat.template.functions.base import Function, Misuse, takes
from hotseat.template.values import Value
from hotseat.template.versions import LIBERTY, WALLABY, Version

FACADE_KEYS = {
    "resource_facade": {key: key for key in ("metadata", "deletion_policy", "update_policy")},
    "Fn::ResourceFacade": {
        "Metadata": "metadata",
        "DeletionPolicy": "deletion_policy",
        "UpdatePolicy": "update_policy",
    },
}


def _attribute_shape(arguments: Value, version: Version) -> None:
    takes(1 if version.since(LIBERTY) else 2, None)(arguments, version)


def _if_shape(arguments: Value, version: Version) -> None:
    takes(2 if version.since(WALLABY) else 3, 3)(arguments, version)


def _not_shape(arguments: Value, version: Version) -> None:
    if arguments is None:
        raise Misuse("a condition must be given")


def _facade(name: str) -> Function:
    def shape(arguments: Value, version: Version) -> None:
        if not isinstance(arguments, str) or arguments not in FACADE_KEYS[name]:
            raise Misuse(f"the argument must be one of {', '.join(FACADE_KEYS[name])}")

    return Function(next(iter(FACADE_KEYS[name])), shape=shape)


_REPLACE = "{template: TEXT, params: {PLACEHOLDER: VALUE}}"
_JOIN = Function("[DELIMITER, LIST]", text.join, text.join_shape)
_IF = Function("[CONDITION, IF_TRUE, IF_FALSE]", shape=_if_shape)
_EQUALS = Function("[VALUE, VALUE]", collections.equals, takes(2, 2))
_SEVERAL_CONDITIONS = Function("[CONDITION, CONDITION, ...]", shape=takes(2, None))

FUNCTIONS: Mapping[str, Function] = {
    "get_param": Function("NAME, or [NAME, KEY, ...]"),
    "get_resource": Function("RESOURCE"),
    "get_attr": Function("[RESOURCE, ATTRIBUTE, KEY, ...]", shape=_attribute_shape),
    "get_file": Function("PATH"),
    "resource_facade": _facade("resource_facade"),
    "list_join": _JOIN,
    "str_replace": Function(_REPLACE, text.replacer(), text.replace_shape),
    "str_replace_strict": Function(_REPLACE, text.replacer(all_used=True), text.replace_shape),
    "str_replace_vstrict": Function(
        _REPLACE, text.replacer(all_used=True, none_empty=True), text.replace_shape
    ),
    "str_split": Function(
        "[DELIMITER, TEXT], or [DELIMITER, TEXT, INDEX]",
        text.split,
        text.split_shape,
        positional=False,
    ),
    "digest": Function("[ALGORITHM, TEXT]", text.digest),
    "make_url": Function(
        "{scheme, username, password, host, port, path, query, fragment}",
        text.make_url,
        text.url_shape,
        positional=False,
        checked_late=True,
    ),
    "repeat": Function(
        "{for_each: {PLACEHOLDER: LIST}, template: VALUE}",
        collections.repeat,
        collections.repeat_shape,
    ),
    "map_merge": Function("[MAP, MAP, ...]", collections.merge),
    "map_replace": Function(
        "[MAP, {keys: {OLD: NEW}, values: {OLD: NEW}}]", collections.replace_in_map
    ),
    "list_concat": Function("[LIST, LIST, ...]", collections.concat),
    "list_concat_unique": Function("[LIST, LIST, ...]", collections.concat_unique),
    "contains": Function("[VALUE, LIST]", collections.contains, takes(2, 2)),
    "filter": Function("[VALUES_TO_REMOVE, LIST]", collections.filter_out, takes(2, 2)),
    "yaql": Function(
        "{expression: TEXT, data: VALUE}", query.apply, query.shape, checked_late=True
    ),
    "if": _IF,
    "equals": _EQUALS,
    "not": Function("CONDITION", shape=_not_shape),
    "and": _SEVERAL_CONDITIONS,
    "or": _SEVERAL_CONDITIONS,
    "Ref": Function("NAME"),
    "Fn::GetAtt": Function("[RESOURCE, ATTRIBUTE]", shape=takes(2, 2)),
    "Fn::GetAZs": Function('""'),
    "Fn::FindInMap": Function("[MAPPING, KEY, KEY]", shape=takes(3, 3)),
    "Fn::ResourceFacade": _facade("Fn::ResourceFacade"),
    "Fn::Join": _JOIN,
    "Fn::Select": Function("[INDEX, LIST], or [KEY, MAP]", cfn.select, takes(2, 2)),
    "Fn::Split": Function("[DELIMITER, TEXT]", cfn.split, takes(2, 2)),
    "Fn::Replace": Function("[{PLACEHOLDER: VALUE}, TEXT]", cfn.replace, cfn.replace_shape),
    "Fn::Base64": Function("TEXT", cfn.base64),
    "Fn::MemberListToMap": Function(
        "[KEY_NAME, VALUE_NAME, LIST]", cfn.members_to_map, cfn.members_shape
    ),
    "Fn::If": _IF,
    "Fn::Equals": _EQUALS,
    "Fn::Not": Function("[CONDITION]", shape=takes(1, 1)),
    "Fn::And": _SEVERAL_CONDITIONS,
    "Fn::Or": _SEVERAL_CONDITIONS,
}
