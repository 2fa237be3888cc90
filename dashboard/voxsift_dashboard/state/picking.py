"""The structure under a click, and what is under the pointer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import voxsift as vs
from voxsift.scan import Array
from voxsift_dashboard.state.work import Work


@dataclass(frozen=True, eq=False)
class Pick:
    tree: vs.MaxTree
    voxel: tuple[int, ...]
    step: int
    node: int
    nodes: Array
    """Which nodes lie in the structure."""

    @classmethod
    def at(cls, parts: vs.Decomposition, voxel: tuple[int, ...], step: int) -> "Pick | None":
        node = parts.structure_at(voxel, step)
        return cls(parts.tree, voxel, step, node, vs.Structure(voxel, step).passes(parts)) if node else None


def number(value: Any) -> str:
    """Three or four digits, and no exponent in the range that people read without one."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def measure(work: Work, name: str, value: Any) -> str:
    return f"{number(value)} {vs.ATTRIBUTES[name].unit(work.scan)}".strip()


def spoken(name: str) -> str:
    return name.replace("non_", "non-").replace("_", " ")


def readout(work: Work, voxel: tuple[int, ...]) -> str:
    """The voxel, its value, and its sub-group or the smallest component around it that is no speck."""
    analysis = work.analysis
    place = ", ".join(f"{axis} {index}" for axis, index in zip("xyz", voxel[::-1], strict=False))
    facts, item = [place, f"value {float(work.scan.data[voxel]):.6g}"], int(analysis.item_map[voxel])
    if work.is_grey:
        if (card := analysis.item_cards[item]) >= 0:
            facts += [work.titles[card], f"typicality {analysis.item_typicality[item]:.3g}"]
        return "  ·  ".join(facts)
    shown = int(
        work.result.view("cards", lambda volume: volume[tuple(slice(at, at + 1) for at in voxel)]).item()
    )
    tree = analysis.tree
    # Each step grows the component, so a speck is left within its size in steps.
    while item and tree.voxels[item] <= analysis.model.speck_size:
        item = tree.parent[item]
    if not item:
        return "  ·  ".join([*facts, "background"])
    facts.append(f"selected in {work.titles[shown - 1]}" if shown else work.titles[analysis.labels[item]])
    for axis in analysis.model.axes:
        value = analysis.attribute(axis.attribute, np.array([item]))[0]
        facts.append(f"{spoken(axis.attribute)} {measure(work, axis.attribute, value)}")
    return "  ·  ".join(facts)
