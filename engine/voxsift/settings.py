"""Every setting, declared once. Validation, widgets, command-line options and recipes come from here."""

from typing import Any, ClassVar, Self

import numpy as np
import param

from voxsift.attributes import ATTRIBUTES
from voxsift.errors import InputError
from voxsift.tree.rules import RULES

MAX_CLUSTERS = 64
ABOVE = (False, True)
"""A lower bound that is itself excluded."""
_METHOD_SETTINGS = {
    "kmeans": (),
    "mean_shift": ("bandwidth",),
    "fcm": ("m",),
    "pcm": ("m", "eta", "K"),
    "pfcm": ("m", "a", "b", "eta", "K"),
}


def plain(value: Any) -> Any:
    """NumPy numbers as Python numbers, and any sequence as a list."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple | range) else value


def _is_storable(value: Any) -> bool:
    """Whether a recipe can hold its numbers."""
    if isinstance(value, list):
        return all(map(_is_storable, value))
    return not _is_number(value) or abs(value) < (2**63 if isinstance(value, int) else 1e150)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


class Settings(param.Parameterized):
    """A checked set of values. The engine never changes one: `but` makes another."""

    def __init__(self, **values: Any) -> None:
        values = {name: plain(value) for name, value in values.items()}
        for name, value in values.items():
            if name not in self.names():
                raise InputError(f"There is no setting {name!r}. There are {', '.join(self.names())}.")
            if not _is_storable(value) or callable(value):
                raise InputError(f"The setting {name!r} is not finite, or is too large: {value}.")
            if isinstance(value, bool) and isinstance(type(self).param[name], param.Number):
                raise InputError(f"The setting {name!r} is a number, not {value}.")
        try:
            super().__init__(**values)
        except (ValueError, TypeError) as error:
            raise InputError(str(error).replace(f"{type(self).__name__}.", "")) from error
        self.param.update({name: value for name, value in self._implied().items() if name not in values})

    @classmethod
    def names(cls) -> list[str]:
        return [name for name in cls.param if name != "name"]

    def values(self) -> dict[str, Any]:
        return {name: plain(getattr(self, name)) for name in self.names()}

    def changed(self) -> dict[str, Any]:
        """The values that are not the default."""
        defaults = {name: type(self).param[name].default for name in self.names()} | self._implied()
        return {name: value for name, value in self.values().items() if value != defaults[name]}

    def _implied(self) -> dict[str, Any]:
        """Defaults that follow from the other settings."""
        return {}

    def but(self, **changes: Any) -> Self:
        return type(self)(**self.values() | changes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.values() == other.values()

    __hash__ = param.Parameterized.__hash__


class ClusteringSettings(Settings):
    """What both papers' methods share: PFCM's parameters (paper B, eq. 4) and the seed."""

    m = param.Number(
        2.0,
        bounds=(1, 100),
        inclusive_bounds=ABOVE,
        step=0.1,
        label="m",
        doc="Fuzziness of memberships. Near 1 they are crisp.",
    )
    a = param.Number(
        1.0, bounds=(0, None), inclusive_bounds=ABOVE, step=0.5, label="a", doc="PFCM's weight on membership."
    )
    b = param.Number(
        2.0, bounds=(0, None), inclusive_bounds=ABOVE, step=0.5, label="b", doc="PFCM's weight on typicality."
    )
    eta = param.Number(
        2.0,
        bounds=(1, 100),
        inclusive_bounds=ABOVE,
        step=0.1,
        label="η",
        doc="Fuzziness of typicalities. Near 1 they drop abruptly.",
    )
    K = param.Number(
        None,
        bounds=(0, 100),
        inclusive_bounds=ABOVE,
        step=0.25,
        label="K",
        doc="Factor on each cluster's scale γ. If unset it is 1, and is reduced when prototypes collapse.",
    )
    seed = param.Integer(0, bounds=(0, None), doc="Chooses the random start of the clustering.")

    def keywords(self, method: str) -> dict[str, Any]:
        """The settings that the function `method` of `voxsift.clustering` takes."""
        return {name: getattr(self, name) for name in ("seed", *_METHOD_SETTINGS[method])}


class ComponentSettings(ClusteringSettings):
    """Paper A: clustering the components of the max-tree."""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {
            "attributes": ["volume", "surface_area", "extent_x", "extent_y", "extent_z"],
            "scaling": "raw",
            "weighted": False,
            "speck_size": 0,
        },
    }

    clusters = param.Integer(
        10,
        bounds=(1, MAX_CLUSTERS),
        doc="How many clusters to make, specks included. Mean shift may find fewer.",
    )
    method: param.Selector = param.Selector(
        objects=["kmeans", "fcm", "pfcm", "mean_shift"],
        doc="k-means is crisp and fastest. FCM fits memberships, PFCM typicalities too. "
        "Mean shift finds the number of clusters itself.",
    )
    attributes = param.ListSelector(
        default=None,
        objects=list(ATTRIBUTES),
        allow_None=True,
        doc="What components are compared by. If unset: volume and the shape of their inertia.",
    )
    dark = param.Boolean(
        False, label="Dark structures", doc="Look for structures darker than their surroundings."
    )
    connectivity: param.Selector = param.Selector(
        default=None,
        objects=[None, 4, 8, 6, 18, 26],
        doc="How many neighbours a voxel has: 4 or 8 in 2D; 6, 18 or 26 in 3D. If unset, the fewest.",
    )
    speck_size = param.Integer(
        None,
        bounds=(0, None),
        doc="Components of at most this many voxels form their own cluster. If unset, 27 in 3D and 6 in 2D.",
    )
    scaling: param.Selector = param.Selector(
        objects=["balanced", "log", "standard", "raw"],
        doc="How attributes are made comparable. raw: not at all. standard: to unit variance. "
        "log: likewise after a logarithm. balanced: as log, with less say for a structure's pose.",
    )
    weighted = param.Boolean(
        True, doc="Let a component count by its step in grey level times the root of its volume."
    )
    bandwidth = param.Number(
        None,
        bounds=(0, None),
        inclusive_bounds=ABOVE,
        step=0.1,
        doc="Radius of the mean-shift window, in scaled attributes. If unset, it is estimated.",
    )

    def __init__(self, **values: Any) -> None:
        if isinstance(values.get("attributes"), str):
            values["attributes"] = [values["attributes"]]
        super().__init__(**values)
        if self.attributes is not None and (not self.attributes or None in self.attributes):
            raise InputError("attributes needs at least one name.")

    @classmethod
    def preset(cls, name: str, ndim: int) -> dict[str, Any]:
        """A preset's values for an image with `ndim` dimensions."""
        if name not in list(cls.PRESETS):
            raise InputError(f"There is no preset {name!r}. There are {', '.join(cls.PRESETS)}.")
        values = dict(cls.PRESETS[name])
        if "attributes" in values and ndim == 2:
            values["attributes"] = values["attributes"][:-1]
        return values


class GreySettings(ClusteringSettings):
    """Paper B: sub-segmenting the grey levels."""

    SPECK_ALPHA = 0.005
    """What is left without the background is mostly noise, and the paper's α would flag much of it."""

    clusters = param.Integer(
        None,
        bounds=(1, MAX_CLUSTERS // 3),
        doc="How many groups of grey levels to make. If unset, 2, or 1 once the background is removed.",
    )
    method: param.Selector = param.Selector(
        objects=["pfcm", "fcm", "pcm"], doc="PFCM is the paper's method. FCM and PCM are for comparison."
    )
    alpha = param.Parameter(
        0.2,
        label="α",
        doc="Pixels less typical than this are atypical. One number, or one for each cluster. "
        "The default falls to 0.005 when the background is removed.",
    )
    remove_background = param.Boolean(
        False, doc="First subtract everything larger than the background size, with the max-tree."
    )
    background_size = param.Integer(
        None,
        bounds=(2, None),
        doc="Components of at least this many voxels are background. If unset, 50 in 2D and 350 in 3D.",
    )
    dark = param.Boolean(False, label="Dark specks", doc="When removing the background, keep dark specks.")

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        alphas = self.alpha if isinstance(self.alpha, list) else [self.alpha]
        if not alphas or not all(_is_number(alpha) and 0 <= alpha <= 1 for alpha in alphas):
            raise InputError(f"alpha must lie between 0 and 1, not {self.alpha}.")

    def _implied(self) -> dict[str, Any]:
        return {"alpha": self.SPECK_ALPHA} if self.remove_background else {}


class SelectionSettings(Settings):
    """From the components that pass a criterion to an image, a mask and objects."""

    THRESHOLDS = ("auto", "otsu", "all")

    rule: param.Selector = param.Selector(
        objects=list(RULES),
        doc="How kept components become an image. subtractive keeps their local contrast; "
        "direct keeps their grey values; the others prune whole branches.",
    )
    k = param.Number(
        0, bounds=(0, None), label="k", doc="For k_flat: detail of this contrast follows its parent."
    )
    ancestors = param.Integer(
        8, bounds=(0, None), doc="For branches: how many nodes to keep below each leaf."
    )
    threshold = param.Parameter(
        "auto",
        doc="Where the mask cuts the filtered image: otsu, all (everything selected), or a grey value. "
        "auto is otsu, unless the selection already fixes a level.",
    )
    fill_holes = param.Boolean(False, doc="Fill the cavities inside objects.")
    min_volume = param.Number(
        None, bounds=(0, None), doc="Drop objects smaller than this, in mm³ (mm² in 2D)."
    )
    max_volume = param.Number(
        None, bounds=(0, None), doc="Drop objects larger than this, in mm³ (mm² in 2D)."
    )
    drop_border = param.Boolean(
        False, label="Drop cut objects", doc="Drop objects cut by the image's border."
    )
    largest = param.Integer(None, bounds=(1, None), doc="Keep only this many objects, the largest.")
    keep_at = param.List([], item_type=list, doc="Keep only the objects that hold one of these voxels.")
    drop_at = param.List([], item_type=list, doc="Drop the objects that hold one of these voxels.")

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        if self.threshold not in self.THRESHOLDS and not _is_number(self.threshold):
            raise InputError(f"threshold is auto, otsu, all or a grey value, not {self.threshold!r}.")

    @property
    def chooses_objects(self) -> bool:
        return bool(self.changed().keys() - {"rule", "k", "ancestors", "threshold"})
