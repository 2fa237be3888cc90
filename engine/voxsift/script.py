"""A result as Python code that gives the same voxels. Text enters the code through `repr` alone."""

import json
import os
from typing import Any

from voxsift.recipe import Recipe
from voxsift.selection.criteria import AllOf, AnyOf, Criterion, Not
from voxsift.settings import SelectionSettings
from voxsift.steps import Calibrate, ComponentPass, Crop, GreyPass


def python_code(recipe: Recipe, path: str | None, sample: str | None = None, refit: bool = True) -> str:
    """A script for the file at `path`, or the named `sample`, or else a variable `scan`.

    It fits the clusters again, which repeats them on the recipe's own scan. For prototypes from another
    scan pass `refit=False`, and the recipe itself goes into the script.
    """
    lines = ["import voxsift as vs", ""]
    if path or sample:
        lines.append(
            "scan = "
            + (
                _call("vs.sample", repr(sample))
                if sample
                else _call("vs.load", repr(os.fspath(path or "")), **recipe.reading)
            )
        )
    if not refit:
        compact = json.dumps(json.loads(recipe.to_json()))
        return "\n".join([*lines, f"result = vs.Recipe.from_json({compact!r}).apply(scan)", ""])
    for step in recipe.steps:
        match step:
            case Calibrate():
                lines.append(f"scan = scan.with_spacing({step.spacing})")
            case Crop():
                lines.append(f"scan = scan.crop({step.slices})")
            case ComponentPass():
                lines.append("parts = " + _call("vs.decompose", "scan", **step.checked_settings().changed()))
                lines += [
                    f"parts = parts.split({split.cluster}, {split.parts})" for split in step.model.splits
                ]
            case GreyPass():
                roi = {"roi": step.roi.slices} if step.roi else {}
                lines.append(
                    "parts = " + _call("vs.subsegment", "scan", **roi, **step.checked_settings().changed())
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
        inner = criterion.criterion
        return f"vs.Not({_expression(inner)})" if isinstance(inner, Not) else f"~{_expression(inner, True)}"
    if not isinstance(criterion, AllOf):
        return f"vs.{criterion!r}"
    parts, is_union = criterion.criteria, isinstance(criterion, AnyOf)
    # `&` flattens its operands, which can change the mask: a limit on size counts only at the top.
    if len(parts) < 2 or any(type(part) is AllOf for part in parts):
        return f"vs.{type(criterion).__name__}([{', '.join(map(_expression, parts))}])"
    text = (" | " if is_union else " & ").join(_expression(part, True) for part in parts)
    return f"({text})" if nested else text
