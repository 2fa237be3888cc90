"""Recipes: everything needed to get a result again, as a small JSON file. docs/recipes.md has the format."""

import json
import os
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from voxsift import transfer
from voxsift.attributes import find
from voxsift.components.decomposition import Decomposition
from voxsift.components.nodes import Nodes
from voxsift.errors import InputError
from voxsift.io import atomic, load
from voxsift.levels import Levels
from voxsift.progress import Progress, reporting
from voxsift.scan import Scan, as_scan
from voxsift.selection.criteria import AllOf
from voxsift.selection.result import Result
from voxsift.settings import SelectionSettings, Settings
from voxsift.steps import AnyStep, Calibrate, ComponentPass, Crop, GreyPass, Pass, Read
from voxsift.subsegmentation import Subsegmentation
from voxsift.tree.maxtree import MaxTree, max_tree
from voxsift.value import Value

FORMAT_VERSION = 1
MAX_BYTES = 2**20
MAX_STEPS, MAX_CRITERIA, MAX_DEPTH, MAX_LIST = 32, 256, 200, 10_000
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
        if any(isinstance(step, Read) for step in self.steps[1:]):
            raise InputError("Only a recipe's first step can be a read step.")
        if not all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in self.colours.values()):
            raise InputError("A colour is written as #rrggbb.")

    def __repr__(self) -> str:
        return f"<Recipe: {', '.join(str(step.__struct_config__.tag) for step in self.steps)}>"

    @property
    def selects(self) -> bool:
        """False if the last pass only clusters: it has no criterion, and makes no choice of objects."""
        last: Any = self.steps[-1]
        return last.criterion != AllOf() or SelectionSettings(**last.selection).chooses_objects

    def to_json(self) -> str:
        content = {name: part for name, part in msgspec.to_builtins(self).items() if part}
        for step, fields in zip(self.steps, content["steps"], strict=True):
            if isinstance(step, ComponentPass | GreyPass):
                # Other defaults are spelt out, so that a recipe outlives a change in them.
                for name, settings in _settings(step).items():
                    changed = settings.changed()
                    fields[name] = {
                        key: value for key, value in settings.values().items() if value or key in changed
                    }
        return _laid_out({"voxsift_recipe": FORMAT_VERSION, **_without_nulls(content)}) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, name: str = "The recipe") -> "Recipe":
        if len(text) > MAX_BYTES:
            raise InputError(f"{name} is not a voxsift recipe: it is larger than {MAX_BYTES // 2**20} MB.")
        try:
            content = json.loads(text, object_pairs_hook=_unique)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not a voxsift recipe: it is not valid JSON ({error}).") from error
        version = content.pop("voxsift_recipe", None) if isinstance(content, dict) else None
        if type(version) is not int or version < 1:
            raise InputError(f"{name} is not a voxsift recipe: it states no whole voxsift_recipe version.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {version}, from a later voxsift; this one reads version "
                f"{FORMAT_VERSION}. Upgrade voxsift."
            )
        try:
            _check_limits(content)
            recipe = msgspec.convert(content, cls, str_keys=True)
            if len(recipe.steps) > MAX_STEPS:
                raise InputError(f"A recipe has at most {MAX_STEPS} steps.")
            return msgspec.structs.replace(recipe, steps=tuple(map(_completed, recipe.steps)))
        except (ValueError, TypeError) as error:
            raise InputError(f"{name} is damaged: {textwrap.shorten(str(error), 400)}") from error

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        self.from_json(text := self.to_json())  # one that is past a limit could not be opened again
        with atomic(path, force) as temporary:
            temporary.write_text(text, "utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recipe":
        try:
            with Path(path).expanduser().open("rb") as file:
                return cls.from_json(file.read(MAX_BYTES + 1), Path(path).name)
        except OSError as error:
            raise InputError(f"The recipe {path} cannot be read: {error.strerror}.") from error

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords for `load`."""
        return (
            _without_nulls(msgspec.structs.asdict(self.steps[0])) if isinstance(self.steps[0], Read) else {}
        )

    def apply(
        self,
        image: Scan | ArrayLike | str | os.PathLike[str],
        *,
        trees: Trees = max_tree,
        progress: Progress | None = None,
    ) -> Result:
        """Run the steps on a scan or a file, with the saved prototypes: nothing is fitted again.

        Steps that the scan has been through are not repeated. Raises `InputError` if the recipe plainly
        does not fit the scan.
        """
        with reporting(progress):
            scan = load(image, **self.reading) if isinstance(image, str | os.PathLike) else as_scan(image)
            notes: list[str] = []
            steps = _still_to_do(self.steps, scan.history)
            for index, step in enumerate(steps):
                if isinstance(step, ComponentPass | GreyPass):
                    result = _run(step, scan, trees, notes)
                    scan = result.scan if index < len(steps) - 1 else scan
                elif index == 0 or isinstance(steps[index - 1], Pass):
                    scan = transfer.prepared(scan, steps[index:], notes)
            return replace(result, notes=tuple(dict.fromkeys(notes)))


def _still_to_do(steps: Sequence[Any], history: Sequence[Any]) -> list[Any]:
    """A spacing that the scan was given by hand stands, whatever the recipe's is."""
    calibrated = any(isinstance(step, Calibrate) for step in history)
    done = [step for step in history if isinstance(step, Crop | Pass)]
    places = [index for index, step in enumerate(steps[:-1]) if isinstance(step, Crop | Pass)][: len(done)]
    start = places[-1] + 1 if places and [steps[index] for index in places] == done else 0
    first_pass = next(index for index, step in enumerate(steps) if isinstance(step, Pass))
    return [
        step
        for index, step in enumerate(steps[start:], start)
        if not isinstance(step, Read)
        and not (isinstance(step, Calibrate) and calibrated and index < first_pass)
    ]


def _run(step: ComponentPass | GreyPass, scan: Scan, trees: Trees, notes: list[str]) -> Result:
    selection = transfer.check_scan(step, scan, notes)
    source = msgspec.structs.replace(
        step.source, pointed_at=None if scan.digest == step.source.digest else scan.digest
    )
    analysis: Decomposition | Subsegmentation
    if isinstance(step, ComponentPass):
        settings = step.checked_settings()
        tree = trees(scan, settings.connectivity, settings.dark)
        analysis = Decomposition(Nodes(tree, step.model.speck_size), settings, step.model, source)
    else:
        grey = step.checked_settings()
        image = trees(scan, None, grey.dark) if grey.remove_background else scan
        analysis = Subsegmentation(
            Levels(image, grey, step.roi.slices if step.roi else None), grey, step.model, source
        )
    transfer.check_fit(step, analysis)
    with np.errstate(over="ignore"):  # an edited number may make a distance infinite, which compares rightly
        return analysis.select(step.criterion, **selection)


def _settings(step: ComponentPass | GreyPass) -> dict[str, Settings]:
    return {"settings": step.checked_settings(), "selection": SelectionSettings(**step.selection)}


def _completed(step: Any) -> Any:
    """A step that was read from a file, checked, and with the settings that the file leaves out."""
    if not isinstance(step, ComponentPass | GreyPass):
        return step
    step.check_model()
    if sum(1 for _ in step.criterion.leaves()) > MAX_CRITERIA:
        raise InputError(f"A selection has at most {MAX_CRITERIA} criteria.")
    for name in step.tested_attributes:
        find(name, len(step.source.spacing))
    return msgspec.structs.replace(step, **{name: part.values() for name, part in _settings(step).items()})


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {name[:40]!r} is there twice")
        fields[name] = value
    return fields


def _check_limits(value: Any, path: str = "$", depth: int = 0) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH or len(value) > MAX_LIST:
            raise InputError(f"It nests deeper than {MAX_DEPTH}, or has a list longer than {MAX_LIST:,}.")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_limits(item, f"{path}.{key[:40]}" if isinstance(key, str) else f"{path}[{key}]", depth + 1)
    elif isinstance(value, int | float) and not abs(value) < (2**63 if isinstance(value, int) else 1e150):
        raise InputError(f"A number is not finite, or is too large - at `{path}`")


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list | tuple) else value


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON in which a short value, or a list of numbers, has one line."""
    line, inner = json.dumps(value), indent + "  "
    if isinstance(value, dict) and len(indent + line) > 110:
        rows = [f"{inner}{json.dumps(str(key))}: {_laid_out(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list) and len(indent + line) > 110 and isinstance(value[0], dict | list):
        rows = [inner + _laid_out(item, inner) for item in value]
    else:
        return line
    return "\n".join([line[0], ",\n".join(rows), indent + line[-1]])
