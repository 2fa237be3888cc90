"""The table of attributes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from voxsift.errors import InputError
from voxsift.scan import Array, Scan

if TYPE_CHECKING:
    from voxsift.tree.maxtree import MaxTree

Compute = Callable[["MaxTree"], Array]
Kind = Literal["size", "shape", "grey"]


@dataclass(frozen=True)
class Attribute:
    """Size and shape attributes are positive and depend on the component's voxels alone."""

    name: str
    description: str
    kind: Kind
    compute: Compute
    powers: tuple[int | None, int]
    """The power of length in its unit, in 2D and in 3D. None: not offered in 2D."""

    def unit(self, scan: Scan) -> str:
        power = self.powers[scan.ndim - 2]
        return scan.unit + " ²³"[power - 1].strip() if power else ""


ATTRIBUTES: dict[str, Attribute] = {}


def attribute(
    kind: Kind, powers: tuple[int | None, int] = (0, 0), name: str = "", description: str = ""
) -> Callable[[Compute], Compute]:
    """Enter a function in the table, by default under its name and its docstring."""

    def enter(compute: Compute) -> Compute:
        key = name or compute.__name__
        ATTRIBUTES[key] = Attribute(key, description or compute.__doc__ or "", kind, compute, powers)
        return compute

    return enter


def offered(ndim: int) -> list[str]:
    """The attributes of an image with `ndim` dimensions: sizes, then shapes, then grey ones."""
    names = [name for name, entry in ATTRIBUTES.items() if entry.powers[ndim - 2] is not None]
    return sorted(names, key=lambda name: ("size", "shape", "grey").index(ATTRIBUTES[name].kind))


def find(name: str, ndim: int) -> Attribute:
    if name not in offered(ndim):
        raise InputError(f"A {ndim}D image has no attribute {name!r}. It has {', '.join(offered(ndim))}.")
    return ATTRIBUTES[name]
