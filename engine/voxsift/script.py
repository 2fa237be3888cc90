"""A result as Python code that gives the same voxels. Text enters the code through `repr` alone."""

from typing import Any

import msgspec

from voxsift.recipe import Recipe
from voxsift.selection.criteria import AllOf, AnyOf, Criterion, Not
from voxsift.settings import ComponentSettings, GreySettings, SelectionSettings
from voxsift.steps import Calibrate, ComponentPass, Crop, GreyPass


def python_code(recipe: Recipe, path: str | None, sample: str | None = None, refit: bool = True) -> str:
    """A script for the file at `path`, or the named `sample`, or else a variable `scan`.

    It fits the clusters again, which repeats them on the recipe's own scan. For prototypes from another
    scan pass `refit=False`, and the recipe itself goes into the script.
    """
    lines = ["import voxsift as vs", ""]
    if path or sample:
        reading = {name: value for name, value in recipe.reading.items() if value is not None}
        lines.append(
            "scan = "
            + (_call("vs.sample", repr(sample)) if sample else _call("vs.load", repr(path), **reading))
        )
    if not refit:
        compact = msgspec.json.format(recipe.to_json(), indent=0)
        return "\n".join([*lines, f"result = vs.Recipe.from_json({compact!r}).apply(scan)", ""])
    for step in recipe.steps:
        match step:
            case Calibrate():
                lines.append(f"scan = scan.with_spacing({step.spacing})")
            case Crop():
                lines.append(f"scan = scan.crop({step.slices})")
            case ComponentPass():
                lines.append(
                    "parts = " + _call("vs.decompose", "scan", **ComponentSettings(**step.settings).changed())
                )
                lines += [
                    f"parts = parts.split({split.cluster}, {split.parts})" for split in step.model.splits
                ]
            case GreyPass():
                roi = {"roi": step.roi.slices} if step.roi else {}
                lines.append(
                    "parts = "
                    + _call("vs.subsegment", "scan", **roi, **GreySettings(**step.settings).changed())
                )
        if isinstance(step, ComponentPass | GreyPass):
            choices = SelectionSettings(**step.selection).changed()
            lines += [
                "result = " + _call("parts.select", _expression(step.criterion), **choices),
                "scan = result.scan",
            ]
    return "\n".join([*lines[:-1], ""])


def _call(function: str, first: str, **keywords: Any) -> str:
    return f"{function}({', '.join([first, *(f'{name}={value!r}' for name, value in keywords.items())])})"


def _expression(criterion: Criterion, nested: bool = False) -> str:
    if isinstance(criterion, Not):
        return "~" + _expression(criterion.criterion, True)
    if isinstance(criterion, AllOf) and criterion.criteria:
        text = (" | " if isinstance(criterion, AnyOf) else " & ").join(
            _expression(part, True) for part in criterion.criteria
        )
        return f"({text})" if nested else text
    return f"vs.{criterion!r}"
