"""One immutable snapshot of a user's work, and the changes that lead to the next."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

import numpy as np

import voxsift as vs
from voxsift.parallel import parallel
from voxsift_dashboard.state.sharing import shared_tree
from voxsift_dashboard.state.sources import Source

NOTHING = vs.Clusters(())


def slot(criterion: vs.Criterion) -> Hashable:
    """The control that a criterion belongs to. A selection holds one criterion for each."""
    match criterion.criterion if isinstance(criterion, vs.Not) else criterion:
        case vs.Clusters() | vs.Subgroups() if not isinstance(criterion, vs.Not):
            return "ticks"
        case vs.Range(attribute=name):
            return "range", name
        case vs.Polygon():
            return "lasso"
        case vs.Near() | vs.Structure():
            return "pick"
        case vs.Atypical():
            return "alpha"
        case vs.Membership():
            return "epsilon"
    return repr(criterion)


@dataclass(frozen=True, eq=False)
class Work:
    source: Source
    original: vs.Scan
    """The scan as it was opened, before any crop or earlier pass."""
    result: vs.Result
    names: dict[int, str] = field(default_factory=dict)
    recoloured: dict[int, str] = field(default_factory=dict)

    @classmethod
    def begin(cls, source: Source, scan: vs.Scan, settings: Any) -> "Work":
        analysis = _analyse(scan, settings)
        # Users of one scan share its tree, and with it one copy of the voxels.
        return cls(source, analysis.scan, analysis.select(_first_selection(analysis)))

    @property
    def analysis(self) -> Any:
        return self.result.analysis

    @property
    def scan(self) -> vs.Scan:
        return self.result.analysis.scan

    @property
    def is_grey(self) -> bool:
        return isinstance(self.analysis, vs.Subsegmentation)

    @property
    def recipe(self) -> vs.Recipe:
        return vs.Recipe(self.result.recipe.steps, self.names, self.recoloured)

    @property
    def colours(self) -> list[str]:
        return [self.recoloured.get(card, colour) for card, colour in enumerate(vs.colours(self.analysis))]

    @property
    def titles(self) -> list[str]:
        return [self.names.get(number, card.title) for number, card in enumerate(self.analysis.cards)]

    @property
    def parts(self) -> dict[Hashable, Any]:
        """The ticks, brushes and thresholds, which intersect."""
        parts: dict[Hashable, Any] = {}
        for part in vs.conjuncts(self.result.criterion):
            if part != NOTHING:
                parts[repr(part) if slot(part) in parts else slot(part)] = part
        return parts

    @property
    def ticks(self) -> list[int]:
        ticked = self.parts.get("ticks", NOTHING)
        if isinstance(ticked, vs.Subgroups):
            cards = self.analysis.cards
            return [number for number, card in enumerate(cards) if card.criterion.groups[0] in ticked.groups]
        return (
            [3 * number + side for number in ticked.numbers for side in range(3)]
            if self.is_grey
            else [*ticked.numbers]
        )

    def selecting(self, criterion: Any = None, **settings: Any) -> "Work":
        """Another criterion, other settings of the selection, or both."""
        criterion = self.result.criterion if criterion is None else criterion
        return replace(
            self, result=self.analysis.select(criterion, **self.result.settings.values() | settings)
        )

    def with_part(self, key: Hashable, part: vs.Criterion | None) -> "Work":
        return self.selecting(_intersection((self.parts | {key: part}).values()))

    def ticking(self, cards: Iterable[int]) -> "Work":
        numbers = tuple(sorted(set(cards)))
        ticks: vs.Criterion = vs.Clusters(numbers)
        known = self.analysis.cards
        if not all(0 <= card < len(known) for card in numbers):
            raise vs.InputError(f"The cards are numbered 0 to {len(known) - 1}.")
        if self.is_grey:
            ticks = vs.Subgroups(tuple(known[card].criterion.groups[0] for card in numbers))
        return self.with_part("ticks", ticks if numbers else None)

    def adjusted(self, changes: dict[str, Any]) -> "Work":
        """Change some settings. An α that was chosen for other groups does not carry over."""
        before = self.analysis.settings
        values = before.values() | changes
        if self.is_grey and "alpha" not in changes:
            is_other_image = values["remove_background"] != before.remove_background
            are_other_groups = values["clusters"] not in (before.clusters, len(self.analysis))
            if is_other_image or (are_other_groups and isinstance(before.alpha, list)):
                del values["alpha"]
        return self.configured(type(before)(**values))

    def configured(self, settings: Any) -> "Work":
        """Recompute what follows from the settings that changed. Brushes stay; ticks mean nothing now."""
        before = self.analysis.settings
        if settings == before:
            return self
        if type(settings) is not type(before):
            return self.on(self.scan, settings)
        if self.is_grey and settings.but(alpha=before.alpha) == before:
            return self._with_analysis(self.analysis.with_alpha(settings.alpha), self.result.criterion)
        analysis = _analyse(self.scan, settings)
        kept = [] if self.is_grey else [part for part in self.parts.values() if not _names_clusters(part)]
        work = replace(self, names={}, recoloured={})
        return work._with_analysis(analysis, _intersection(kept) if kept else _first_selection(analysis))

    def on(self, scan: vs.Scan, settings: Any = None) -> "Work":
        """Start again on a cropped, calibrated or filtered scan."""
        return replace(
            Work.begin(self.source, scan, settings or self.analysis.settings), original=self.original
        )

    def annotated(self, entries: str, card: int, text: str) -> "Work":
        """Set a card's entry in `names` or `recoloured`, or clear it with empty text."""
        changed: Any = {key: value for key, value in (getattr(self, entries) | {card: text}).items() if value}
        return replace(self, **{entries: changed})

    def splitting(self, cluster: int, parts: int) -> "Work":
        work = self._with_analysis(self.analysis.as_components().split(cluster, parts), self.result.criterion)
        new = range(len(self.analysis), len(work.analysis))
        return work.ticking([*self.ticks, *new]) if cluster in self.ticks else work

    def following(self, recipe: vs.Recipe) -> "Work":
        """The state that a recipe describes: one from a file, or an earlier one of this work."""
        *earlier, last = cast(tuple[Any, ...], recipe.steps)
        *before, now = cast(tuple[Any, ...], self.recipe.steps)
        if earlier == before and _fit(last) == _fit(now):
            analysis = self.analysis
            if last.settings != now.settings:
                analysis = analysis.with_alpha(last.settings["alpha"])
            result = analysis.select(last.criterion, **last.selection)
            return Work(self.source, self.original, result, recipe.names, recipe.colours)
        return Work.from_recipe(self.source, self.original, recipe)

    @classmethod
    def from_recipe(cls, source: Source, scan: vs.Scan, recipe: vs.Recipe) -> "Work":
        return cls(source, scan, recipe.apply(scan, trees=shared_tree), recipe.names, recipe.colours)

    def warmed(self) -> "Work":
        """With every table made and every look-up compiled, so that a slice never waits."""
        warm = partial(self.result.view, cut=lambda volume: volume[..., :1, :1])
        warm("inside")  # the others follow from what this computes
        parallel(warm, ["cards", "strength", "levels"])
        _ = self.recipe, self.analysis.item_cards
        return self

    def _with_analysis(self, analysis: vs.Analysis, criterion: vs.Criterion) -> "Work":
        return replace(self, result=analysis.select(criterion, **self.result.settings.values()))


def sample_work(source: Source, scan: vs.Scan) -> Work:
    """A sample with the settings that suit it, and something already selected."""
    if source.sample == "mammogram":
        return Work.begin(source, scan, vs.GreySettings(remove_background=True))
    if source.sample == "page":
        settings = vs.ComponentSettings(dark=True, clusters=4, attributes=["volume"], speck_size=20)
        work = Work.begin(source, scan, settings)
        return work.ticking(range(1, len(work.analysis)))
    work = Work.begin(source, scan, vs.ComponentSettings())
    if source.sample != "volume":
        return work
    # The clusters that hold the roundest, the flattest and the most branched of the mid-sized structures.
    shapes = {
        number: shape for number, shape in work.analysis.prototypes.items() if 200 < shape["volume"] < 2e4
    }
    scores = np.array([[-s["non_compactness"], s["flatness"], s["non_compactness"]] for s in shapes.values()])
    return work.ticking(np.take(list(shapes), scores.argmax(axis=0)).tolist())


def _analyse(scan: vs.Scan, settings: Any) -> vs.Analysis:
    if isinstance(settings, vs.ComponentSettings):
        return vs.decompose(shared_tree(scan, settings.connectivity, settings.dark), **settings.values())
    image = shared_tree(scan, None, settings.dark) if settings.remove_background else scan
    return vs.subsegment(image, **settings.values())


def _first_selection(analysis: vs.Analysis) -> vs.Criterion:
    if not isinstance(analysis, vs.Subsegmentation):
        return NOTHING
    return analysis.side(
        "dark" if analysis.settings.remove_background and analysis.settings.dark else "bright"
    )


def _fit(step: Any) -> tuple[Any, ...]:
    """What a pass's clusters depend on."""
    return step.model, step.source, step.settings | {"alpha": None}, getattr(step, "roi", None)


def _names_clusters(criterion: vs.Criterion) -> bool:
    return any(
        isinstance(leaf, vs.Clusters | vs.Membership)
        or (isinstance(leaf, vs.Atypical) and np.ndim(leaf.alpha) > 0)
        for leaf in criterion.leaves()
    )


def _intersection(parts: Iterable[Any]) -> vs.Criterion:
    present = tuple(part for part in parts if part is not None)
    return vs.AllOf(present) if len(present) > 1 else present[0] if present else NOTHING
