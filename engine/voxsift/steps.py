"""The steps of a recipe, as data."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import numpy as np

from voxsift.attributes import find
from voxsift.components.model import Model
from voxsift.errors import InputError
from voxsift.scan import Scan
from voxsift.selection.criteria import AnyCriterion, Near, Polygon, Range, Structure
from voxsift.settings import MAX_CLUSTERS, ComponentSettings, GreySettings
from voxsift.value import Value

_LARGEST = 1e100
"""No fit gives a larger number, and the square of this one is still finite."""
Spacing = Annotated[
    tuple[Annotated[float, msgspec.Meta(ge=1e-20, le=1e20)], ...], msgspec.Meta(min_length=2, max_length=3)
]


class Step(Value, frozen=True, tag_field="step"):
    pass


class Read(Step, frozen=True, tag="read"):
    """Choices made in reading the file, as `load` takes them."""

    series: int | str | None = None
    channel: int | str | None = None
    time: int | str | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None

    @classmethod
    def of(cls, series: Any, channel: Any, time: Any, shape: Sequence[int] | None, dtype: Any) -> "Read":
        with suppress(TypeError):  # only a file without a header has had its type checked
            dtype = None if dtype is None else np.dtype(dtype)
        lengths = None if shape is None else tuple(map(int, shape))
        return cls(series, channel, time, lengths, None if dtype is None else str(dtype))


class Calibrate(Step, frozen=True, tag="calibrate"):
    """A spacing that the user gave, and the one that the file stated, if that is known."""

    spacing: Spacing
    replaces: Spacing | None = None


class Crop(Step, frozen=True, tag="crop"):
    """A (start, stop) for each axis. None takes the whole axis, however long it is in another scan."""

    box: tuple[tuple[int, int] | None, ...]

    @classmethod
    def of(cls, region: tuple[slice, ...], shape: tuple[int, ...]) -> "Crop":
        ends = [(part.start, part.stop) for part in region]
        return cls(
            tuple(None if end == (0, length) else end for end, length in zip(ends, shape, strict=True))
        )

    @property
    def slices(self) -> list[Any]:
        """The box as `Scan.crop` takes it."""
        return [slice(None) if ends is None else ends for ends in self.box]


class Source(Value, frozen=True):
    """The scan that a pass was fitted to, without its name or anything else about the patient."""

    digest: str
    spacing: Spacing
    calibrated: bool
    grey_range: tuple[float, float]
    pointed_at: str | None = None
    """The digest of the scan that the selection's voxels were picked in, if it is another one."""

    @classmethod
    def of(cls, scan: Scan) -> "Source":
        return cls(scan.digest, scan.spacing, scan.calibrated, scan.grey_range)


class Groups(Value, frozen=True):
    """What a sub-segmentation has learnt: ascending grey values, and their scales for typicality."""

    prototypes: tuple[float, ...]
    gamma: tuple[float, ...]
    K: float
    """The factor on γ that the fit used."""


class Pass(Step, frozen=True):
    """An analysis and a selection from it."""

    settings: dict[str, Any]
    criterion: AnyCriterion
    selection: dict[str, Any]
    source: Source

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.source.pointed_at and not (self.picks_by_voxel or self.selection.get("drop_at")):
            msgspec.structs.force_setattr(
                self, "source", msgspec.structs.replace(self.source, pointed_at=None)
            )

    @property
    def picks_by_voxel(self) -> bool:
        leaves = self.criterion.leaves()
        return bool(self.selection.get("keep_at")) or any(isinstance(leaf, Structure) for leaf in leaves)

    @property
    def tested_attributes(self) -> list[str]:
        """Those that the criterion names."""
        names: list[str] = []
        for leaf in self.criterion.leaves():
            match leaf:
                case Range():
                    names.append(leaf.attribute)
                case Polygon():
                    names += [leaf.x, leaf.y]
                case Near():
                    names += leaf.reference
        return names


class ComponentPass(Pass, frozen=True, tag="components"):
    model: Model

    def checked_settings(self) -> ComponentSettings:
        return ComponentSettings(**self.settings)

    def check_model(self) -> None:
        """Refuse a model that no fit could have made."""
        model, known = self.model, set(self.model.partition.numbers) | {0}
        for axis in model.axes:
            if find(axis.attribute, len(self.source.spacing)).kind == "grey" and axis.log:
                raise InputError(f"The attribute {axis.attribute} may be negative, so it has no logarithm.")
        if not 0 < len(model.axes) == len({axis.attribute for axis in model.axes}):
            raise InputError("The model needs one or more axes, each with another attribute.")
        _check_sizes([model.speck_size, model.spread], "speck_size and spread", 0)
        _check_sizes(
            [end for axis in model.axes for end in (axis.centre, 1 / axis.scale)], "centres and scales"
        )
        for partition in model.partitions:
            if any(len(prototype) != len(model.axes) for prototype in partition.prototypes):
                raise InputError(f"Each prototype needs {len(model.axes)} coordinates, one for each axis.")
            if len(set(partition.numbers)) < len(partition.numbers):
                raise InputError("Two prototypes have one cluster number.")
            _check_sizes(partition.gamma, "values of gamma", 0)
            for prototype in partition.prototypes:
                _check_sizes(prototype, "prototypes")
                for axis, place in zip(model.axes, prototype, strict=True):
                    if axis.log and abs(place * axis.scale + axis.centre) > math.log(_LARGEST):
                        raise InputError(f"A prototype's {axis.attribute} is out of range.")
        for split in model.splits:
            first, *new = split.partition.numbers or [-1]
            if first != split.cluster or first not in known or not new or not known.isdisjoint(new):
                raise InputError(
                    "A split keeps the number of a cluster, and gives new ones to its other parts."
                )
            known.update(new)


class GreyPass(Pass, frozen=True, tag="grey_levels"):
    model: Groups
    roi: Crop | None = None

    def checked_settings(self) -> GreySettings:
        return GreySettings(**self.settings)

    def check_model(self) -> None:
        """Refuse a model that no fit could have made."""
        prototypes, gamma = self.model.prototypes, self.model.gamma
        if not 0 < len(prototypes) == len(gamma) <= MAX_CLUSTERS // 3 or list(prototypes) != sorted(
            prototypes
        ):
            raise InputError(
                f"The model needs 1 to {MAX_CLUSTERS // 3} ascending prototypes, each with a gamma."
            )
        _check_sizes(prototypes, "prototypes")
        _check_sizes([*gamma, self.model.K], "values of gamma and K", 0)


def _check_sizes(numbers: Sequence[float], name: str, least: float = -_LARGEST) -> None:
    if not all(least <= number <= _LARGEST for number in numbers):
        raise InputError(f"The model's {name} are out of range.")


AnyStep = Read | Calibrate | Crop | ComponentPass | GreyPass
