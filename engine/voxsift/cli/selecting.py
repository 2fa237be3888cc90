"""The options that select, and the criterion that they add up to."""

from argparse import Namespace
from typing import Any

from voxsift.analysis import Analysis
from voxsift.cli import values
from voxsift.errors import InputError
from voxsift.selection import criteria
from voxsift.selection.criteria import SIDES, AllOf, AnyOf, Clusters, Criterion

_NUMBERS: dict[str, Any] = {"type": values.listed(values.whole), "action": "extend", "metavar": "N,..."}
_VOXELS: dict[str, Any] = {"type": values.listed(values.whole), "action": "append", "metavar": "Z,Y,X"}
_FLAG = {"action": "store_true"}
_OPTIONS: dict[str, tuple[dict[str, Any], str]] = {
    "keep": (_NUMBERS, "Only these clusters."),
    "drop": (_NUMBERS, "All but these clusters."),
    "side": (
        {"type": values.listed(str), "action": "extend", "metavar": "SIDE,..."},
        "Only these sub-groups: dark, typical or bright. If nothing is selected, dark and bright.",
    ),
    "range": (
        {"type": values.attribute_range, "action": "append", "metavar": "NAME=LOW:HIGH"},
        "An attribute lies in this range. Either end may be left out.",
    ),
    "near": (
        {"type": values.vector, "action": "append", "metavar": "NAME=X,..."},
        "The attributes lie within --radius of these values.",
    ),
    "far": ({"type": values.vector, "action": "append", "metavar": "NAME=X,..."}, "They lie beyond it."),
    "polygon": (
        {"type": values.polygon, "action": "append", "metavar": "X:Y=x:y,x:y,..."},
        "Attributes X and Y lie inside these corners.",
    ),
    "membership": (
        {"type": values.number, "metavar": "EPSILON"},
        "Membership is at least this: of a cluster in --keep, or else of the nearest one.",
    ),
    "atypical": (
        {"type": values.listed(values.number), "metavar": "ALPHA"},
        "Typicality is below this. One number, or one for each cluster.",
    ),
    "typical": ({"type": values.listed(values.number), "metavar": "ALPHA"}, "Typicality is at least this."),
    "similar": (_VOXELS, "Like the structure at this voxel, or at any of several."),
    "structure": (_VOXELS, "The structure at this voxel, or at any of several."),
    "step": ({"type": values.whole, "metavar": "N"}, "Take that structure N sizes larger, or -N smaller."),
    "radius": ({"type": values.number, "metavar": "X"}, "How far near and similar reach. Default: 1."),
    "metric": ({"choices": ("euclidean", "mahalanobis")}, "For --near and --far. Default: euclidean."),
    "scale": ({"type": values.vector, "metavar": "NAME=X,..."}, "Each attribute's unit of that distance."),
    "log": (_FLAG, "Take distances and polygons on logarithmic axes."),
    "join": ({"choices": ("all", "any")}, "Whether all conditions must hold, or any one. Default: all."),
    "invert": (_FLAG, "Select what does not meet the conditions."),
}
GREY = ("keep", "drop", "side", "range", "membership", "join", "invert")
THRESHOLDS = ("range", "near", "far", "polygon", "radius", "metric", "scale", "log", "join", "invert")
COMPONENTS = tuple(name for name in _OPTIONS if name != "side")
_CONDITIONS = ("keep", "drop", "side", "range", "near", "far", "polygon", "membership", "atypical", "typical")
_CONDITIONS_BY_VOXEL = ("similar", "structure")
_QUALIFIES = {
    "step": _CONDITIONS_BY_VOXEL,
    "radius": ("near", "far", "similar"),
    "metric": ("near", "far"),
    "scale": ("near", "far"),
    "log": ("near", "far", "polygon"),
}


def add_criteria(parser: Any, names: tuple[str, ...]) -> None:
    group = parser.add_argument_group("selecting")
    parser.set_defaults(**dict.fromkeys(_OPTIONS))
    for name in names:
        form, text = _OPTIONS[name]
        group.add_argument(f"--{name}", default=None, help=text, **form)


def has_conditions(arguments: Namespace) -> bool:
    """Whether anything is selected. An option that would be ignored is refused."""
    chosen = {name for name in _OPTIONS if getattr(arguments, name) is not None}
    for name, needed in _QUALIFIES.items():
        if name in chosen and chosen.isdisjoint(needed):
            raise InputError(f"--{name} does nothing without --{' or --'.join(needed)}.")
    if unknown := set(arguments.side or ()) - set(SIDES):
        raise InputError(f"There is no side {min(unknown)!r}. There are {', '.join(SIDES)}.")
    selects = not chosen.isdisjoint((*_CONDITIONS, *_CONDITIONS_BY_VOXEL))
    if arguments.invert and not selects:
        raise InputError("--invert needs a condition to invert.")
    return selects


def criterion(arguments: Namespace, analysis: Any) -> Criterion:
    """The chosen clusters and sides, intersected with the other conditions as they are joined."""
    conditions = _conditions(arguments, analysis)
    if arguments.join == "any" and conditions:
        conditions = [_joined(AnyOf, conditions)]
    whole = _joined(AllOf, [*_clusters(arguments, analysis), *conditions])
    return ~whole if arguments.invert else whole


def _clusters(arguments: Namespace, analysis: Any) -> list[Criterion]:
    chosen: list[Criterion] = []
    if arguments.keep:
        keep = tuple(arguments.keep)
        chosen.append(
            Clusters(keep)
            if arguments.membership is None
            else criteria.Membership(arguments.membership, keep)
        )
    if arguments.drop:
        chosen.append(~Clusters(tuple(arguments.drop)))
    if arguments.side:
        chosen.append(analysis.side(*arguments.side))
    return chosen


def _conditions(arguments: Namespace, analysis: Analysis) -> list[Criterion]:
    radius, log, step = (
        1.0 if arguments.radius is None else arguments.radius,
        bool(arguments.log),
        arguments.step or 0,
    )

    def near(reference: dict[str, float]) -> Criterion:
        return criteria.Near(reference, radius, arguments.metric or "euclidean", arguments.scale, log)

    def atypical(alpha: list[float]) -> Criterion:
        return criteria.Atypical(tuple(alpha) if len(alpha) > 1 else alpha[0])

    conditions = [*(arguments.range or ()), *map(near, arguments.near or ())]
    conditions += [~near(reference) for reference in arguments.far or ()]
    conditions += [criteria.Polygon(x, y, corners, (log, log)) for x, y, corners in arguments.polygon or ()]
    if arguments.membership is not None and not arguments.keep:
        conditions.append(criteria.Membership(arguments.membership))
    if arguments.atypical:
        conditions.append(atypical(arguments.atypical))
    if arguments.typical:
        conditions.append(~atypical(arguments.typical))
    pointed: list[Criterion] = [criteria.Structure(tuple(voxel), step) for voxel in arguments.structure or ()]
    pointed += [analysis.as_components().similar(voxel, radius, step) for voxel in arguments.similar or ()]
    return [*conditions, _joined(AnyOf, pointed)] if pointed else conditions


def _joined(join: Any, parts: list[Criterion]) -> Criterion:
    return parts[0] if len(parts) == 1 else join(tuple(parts))
