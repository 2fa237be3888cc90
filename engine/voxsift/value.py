"""The base of everything that a recipe stores."""

from typing import Any

import msgspec

from voxsift.settings import plain


class Value(msgspec.Struct, frozen=True, forbid_unknown_fields=True, repr_omit_defaults=True):
    """Immutable, comparable, serialisable, and with a `repr` that is Python code."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            msgspec.structs.force_setattr(self, name, _immutable(plain(getattr(self, name))))


def _immutable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return tuple(map(_immutable, value)) if isinstance(value, list) else value
