"""Dataclasses of arrays, to and from the nested dictionaries that an archive holds.

A field becomes a member of the same name, and is left out if it is None. A list of arrays or of dataclasses becomes a
group with the members "0", "1", and so on.
"""

import dataclasses
import types
import typing
from typing import Any, TypeVar

import numpy as np

from emofactor.util.arrays import Tree

Record = TypeVar("Record")


def to_tree(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {name: to_tree(member) for name, member in fields.items() if member is not None}
    if isinstance(value, list) and not (value and isinstance(value[0], str)):
        return {str(index): to_tree(item) for index, item in enumerate(value)}
    return value


def from_tree(kind: type[Record], tree: Tree) -> Record:
    """Members that the dataclass does not name are ignored. A missing one raises TypeError, unless it has a default."""
    hints = typing.get_type_hints(kind)
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: _as_type(hints[name], tree[name]) for name in names if name in tree})


def numbered(group: Tree) -> list[Any]:
    """The members "0", "1", ... of a group, in that order."""
    return [group[str(index)] for index in range(len(group))]


def _as_type(kind: Any, stored: Any) -> Any:
    if typing.get_origin(kind) in (types.UnionType, typing.Union):  # X | None
        kind = typing.get_args(kind)[0]
    if kind == list[str]:
        return np.asarray(stored).tolist()
    if typing.get_origin(kind) is list:
        (item_kind,) = typing.get_args(kind)
        return [_as_type(item_kind, item) for item in numbered(stored)]
    if dataclasses.is_dataclass(kind):
        return from_tree(kind, stored)  # type: ignore[arg-type]
    if kind in (int, float):
        return kind(stored)
    return stored
