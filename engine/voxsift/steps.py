"""The steps of a recipe, as data."""

from typing import Any

from voxsift.components.model import Model
from voxsift.scan import Scan
from voxsift.selection.criteria import AnyCriterion
from voxsift.value import Value


class Step(Value, frozen=True, tag_field="step"):
    pass


class Read(Step, frozen=True, tag="read"):
    """Choices made in reading the file, as `load` takes them."""

    series: int | str | None = None
    channel: int | str | None = None
    time: int | str | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None


class Calibrate(Step, frozen=True, tag="calibrate"):
    spacing: tuple[float, ...]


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
    spacing: tuple[float, ...]
    calibrated: bool
    grey_range: tuple[float, float]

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


class ComponentPass(Pass, frozen=True, tag="components"):
    model: Model


class GreyPass(Pass, frozen=True, tag="grey_levels"):
    model: Groups
    roi: Crop | None = None


AnyStep = Read | Calibrate | Crop | ComponentPass | GreyPass
