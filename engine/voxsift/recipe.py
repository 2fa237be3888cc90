"""Recipes: everything needed to get a result again, as a small JSON file. docs/recipes.md has the format."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import ArrayLike

from voxsift import transfer
from voxsift.analysis import Analysis
from voxsift.components.decomposition import Decomposition
from voxsift.components.nodes import Nodes
from voxsift.errors import InputError
from voxsift.io import atomic, load
from voxsift.progress import Progress, reporting
from voxsift.scan import Scan, as_scan
from voxsift.selection.result import Result
from voxsift.settings import ComponentSettings, GreySettings, SelectionSettings
from voxsift.steps import AnyStep, Calibrate, ComponentPass, Crop, GreyPass, Pass, Read
from voxsift.subsegmentation import Levels, Subsegmentation
from voxsift.tree.maxtree import MaxTree, max_tree
from voxsift.value import Value

FORMAT_VERSION = 1
MAX_BYTES = 2**22
Trees = Callable[[Scan, int | None, bool], MaxTree]
"""`max_tree`, or a cache in front of it."""


class Recipe(Value, frozen=True):
    """Steps from a file to a result, and the names and colours that were given to the last pass's cards."""

    steps: tuple[AnyStep, ...]
    names: dict[int, str] = msgspec.field(default_factory=dict)
    colours: dict[int, str] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.steps or not isinstance(self.steps[-1], Pass):
            raise InputError("A recipe ends with a components or a grey_levels step.")
        if not all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in self.colours.values()):
            raise InputError("A colour is written as #rrggbb.")

    def __repr__(self) -> str:
        return f"<Recipe: {', '.join(str(step.__struct_config__.tag) for step in self.steps)}>"

    def to_json(self) -> str:
        text = json.dumps({"voxsift_recipe": FORMAT_VERSION, **msgspec.to_builtins(self)}, indent=2)
        # A list of numbers reads best on one line. No string holds a raw line break, so none is touched.
        return re.sub(r"\[\n([-+\d.e,\s]+)\]", lambda match: f"[{' '.join(match[1].split())}]", text) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, name: str = "The recipe") -> "Recipe":
        if len(text) > MAX_BYTES:
            raise InputError(f"{name} is not a voxsift recipe: it is larger than {MAX_BYTES // 2**20} MB.")
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not a voxsift recipe: it is not valid JSON ({error}).") from error
        version = content.pop("voxsift_recipe", None) if isinstance(content, dict) else None
        if type(version) is not int or version < 1:
            raise InputError(f"{name} is not a voxsift recipe: it states no voxsift_recipe version.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {version}, from a later voxsift; this one reads version "
                f"{FORMAT_VERSION}. Upgrade voxsift."
            )
        try:
            recipe = msgspec.convert(content, cls, str_keys=True)
            for step in recipe.steps:
                if isinstance(step, Pass):
                    _settings(step), SelectionSettings(**step.selection)
        except (msgspec.ValidationError, InputError, RecursionError) as error:
            raise InputError(f"{name} is damaged: {error}") from error
        return recipe

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        with atomic(path, force) as temporary:
            temporary.write_text(self.to_json(), "utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recipe":
        try:
            with Path(path).open("rb") as file:
                return cls.from_json(file.read(MAX_BYTES + 1), Path(path).name)
        except OSError as error:
            raise InputError(f"The recipe {path} cannot be read: {error.strerror}.") from error

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords for `load`."""
        return msgspec.structs.asdict(self.steps[0]) if isinstance(self.steps[0], Read) else {}

    def apply(
        self,
        image: Scan | ArrayLike | str | os.PathLike[str],
        *,
        trees: Trees = max_tree,
        progress: Progress | None = None,
    ) -> Result:
        """Run the steps on a scan or a file, with the saved prototypes: nothing is fitted again.

        Raises `InputError` if they plainly do not fit the scan.
        """
        with reporting(progress):
            scan = load(image, **self.reading) if isinstance(image, str | os.PathLike) else as_scan(image)
            *earlier, last = (step for step in self.steps if not isinstance(step, Read))
            done = [step for step in scan.history if not isinstance(step, Read)]
            for step in earlier[len(done) if done == earlier[: len(done)] else 0 :]:
                if isinstance(step, Calibrate):
                    scan = scan.with_spacing(step.spacing)
                elif isinstance(step, Crop):
                    scan = scan.crop(step.slices)
                else:
                    scan = _run(step, scan, trees).scan
            assert isinstance(last, Pass)
            return _run(last, scan, trees)


def _settings(step: Pass) -> Any:
    return (ComponentSettings if isinstance(step, ComponentPass) else GreySettings)(**step.settings)


def _run(step: ComponentPass | GreyPass, scan: Scan, trees: Trees) -> Result:
    settings = _settings(step)
    selection, notes = transfer.check_scan(step, scan)
    analysis: Analysis
    if isinstance(step, ComponentPass):
        tree = trees(scan, settings.connectivity, settings.dark)
        analysis = Decomposition(Nodes(tree, step.model.speck_size), settings, step.model, step.source)
    else:
        image = trees(scan, None, settings.dark) if settings.remove_background else scan
        levels = Levels(image, settings, step.roi and step.roi.slices)
        analysis = Subsegmentation(levels, settings, step.model, step.source)
    transfer.check_fit(step, analysis)
    return replace(analysis.select(step.criterion, **selection), notes=notes)
