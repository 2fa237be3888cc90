"""The files that a result is written as."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from voxsift.components.decomposition import Decomposition
from voxsift.errors import InputError
from voxsift.io import save, save_mesh, save_table
from voxsift.parallel import parallel
from voxsift.previews import colours, gallery
from voxsift.progress import report, reporting
from voxsift.recipe import Recipe
from voxsift.scan import Array, Scan
from voxsift.selection.result import Result
from voxsift.study import sheet
from voxsift.subsegmentation import Subsegmentation

FORMATS = ("nii.gz", "nii", "nrrd", "mha", "tif", "png", "vti", "npy")
MESH_FORMATS = ("stl", "ply", "vtp")
RULE = ("rule", "k", "ancestors", "threshold")
"""The settings of a selection that say how components become an image and a mask."""
Table = dict[str, Any]
_GREY_IMAGES = ("groups", "subgroups", "atypical", "atypical_dark", "atypical_bright")


def unheard(stage: str, fraction: float) -> None:
    """A progress callback that neither shows nor cancels anything."""


@dataclass(frozen=True)
class Outputs:
    """Which files to write, and in what formats."""

    cards: bool
    """Every cluster or sub-group: their images, the gallery and their table."""
    selection: bool
    """The filtered image, the mask, the label image and the table of objects."""
    grey: bool = False
    format: str = "nii.gz"
    mesh: str | None = None
    smooth: bool = False
    cluster_objects: bool = False
    """Without a selection, a table of every cluster's objects."""

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise InputError(f"There is no format {self.format!r}. There are {', '.join(FORMATS)}.")
        if self.mesh not in (None, *MESH_FORMATS):
            raise InputError(f"There is no mesh format {self.mesh!r}. There are {', '.join(MESH_FORMATS)}.")
        if self.mesh and not self.selection:
            raise InputError("A mesh is the surface of a selection, and nothing is selected.")

    @property
    def names(self) -> list[str]:
        """The files' names, but for the clusters' images, whose number is not known beforehand."""
        names = ["recipe.json"]
        if self.cards:
            names += ["gallery.png", "clusters.csv"]
        if self.cards and self.grey:
            names += [*map(self._named, _GREY_IMAGES), self._named("typicality")]
        if self.selection:
            names += map(self._named, ("filtered", "mask", "labels"))
        if self.selection or self.cluster_objects:
            names.append("objects.csv")
        return [*names, f"surface.{self.mesh}"] if self.mesh else names

    def _named(self, stem: str) -> str:
        holds_fractions = stem != "typicality" or self.format != "png"
        return f"{stem}.{self.format if holds_fractions else 'tif'}"

    def check(self, scan: Scan) -> None:
        if self.format == "png" and scan.ndim == 3:
            raise InputError("A PNG holds a 2D picture. Write a volume as nii.gz, nrrd, mha or tif.")

    def write(self, result: Result, recipe: Recipe, folder: Path) -> tuple[dict[str, Table], list[str]]:
        """Write into an empty folder, on all threads. Returns the tables by name, and notes for the user."""
        analysis, tables, notes = result.analysis, {}, []
        jobs: list[Callable[[], Any]] = []

        def write_image(stem: str, make: Callable[[], Array]) -> None:
            save(analysis.scan.with_data(make()), folder / self._named(stem))

        def write_cluster(cluster: int) -> None:
            part = analysis.select(cluster, **{name: getattr(result.settings, name) for name in RULE})
            write_image(f"cluster_{cluster:02}", lambda: part.image)
            if (
                self.cluster_objects
                and isinstance(analysis, Decomposition)
                and cluster in analysis.prototypes
            ):
                by_cluster[cluster] = part.objects.table

        by_cluster: dict[int, Table] = {}
        if self.selection:
            objects = result.objects  # made once, before the threads share it
            tables["objects"] = objects.table
            images = {"filtered": result.image, "mask": result.mask, "labels": objects.labels}
            jobs += [partial(write_image, stem, image.view) for stem, image in images.items()]
            if not len(objects):
                notes.append("Nothing is selected: the mask is empty.")
            elif self.mesh:
                save_mesh(result.mesh(self.smooth), folder / f"surface.{self.mesh}")
        if self.cards:
            previews = gallery(analysis, sheet.SIZE)
            tints = [recipe.colours.get(card, colour) for card, colour in enumerate(colours(analysis))]
            jobs.append(
                partial(sheet.save_sheet, previews, tints, 3 if self.grey else 5, folder / "gallery.png")
            )
            names = [recipe.names.get(card, preview.title) for card, preview in enumerate(previews)]
            tables["clusters"] = _card_table(analysis, names, [preview.description for preview in previews])
            if isinstance(analysis, Subsegmentation):
                jobs += [partial(write_image, *image) for image in _grey_images(analysis).items()]
            else:
                jobs += [partial(write_cluster, cluster) for cluster in range(len(analysis))]
        report("Writing the results")
        parallel(_quietly, jobs)
        if self.cluster_objects:
            tables["objects"] = stacked("cluster", dict(sorted(by_cluster.items())))
        for name, table in tables.items():
            save_table(table, folder / f"{name}.csv")
        recipe.save(folder / "recipe.json")
        return tables, notes


def stacked(column: str, tables: dict[Any, Table]) -> Table:
    """Tables one under another, each row led by its table's key. A column that one lacks is left blank."""
    lengths = [len(next(iter(table.values()), ())) for table in tables.values()]
    joined: Table = {column: np.repeat(list(tables), lengths)}
    filled = [pair for pair in zip(tables.values(), lengths, strict=True) if pair[1]]
    filled = filled or [(table, 0) for table in tables.values()]
    for name in dict.fromkeys(itertools.chain.from_iterable(table for table, _ in filled)):
        joined[name] = np.concatenate([table.get(name, np.full(rows, None)) for table, rows in filled])
    return joined


def _quietly(job: Callable[[], Any]) -> None:
    """Several files at once would each report their own progress."""
    with reporting(unheard):
        job()


def _grey_images(parts: Subsegmentation) -> dict[str, Callable[[], Array]]:
    makers = (
        lambda: parts.labels.astype(np.uint8),  # outside the region, -1 becomes 255
        lambda: parts.subgroups.astype(np.uint8),
        lambda: parts.atypical,
        lambda: parts.dark,
        lambda: parts.bright,
    )
    return dict(zip(_GREY_IMAGES, makers, strict=True)) | {
        "typicality": lambda: parts.typicality.astype(np.float32)
    }


def _card_table(analysis: Any, names: Sequence[str], descriptions: Sequence[str]) -> Table:
    cards, words = np.arange(len(names)), {"name": np.array(names), "description": np.array(descriptions)}
    if isinstance(analysis, Subsegmentation):
        counts = np.bincount(analysis.item_cards + 1, analysis.item_weights, len(cards) + 1)[1:]
        return {
            "subgroup": cards,
            "cluster": cards // 3,
            **words,
            "voxels": counts.astype(int),
            "prototype": analysis.prototypes[cards // 3],
            "gamma": analysis.gamma[cards // 3],
        }
    prototypes = analysis.prototypes
    return {
        "cluster": cards,
        **words,
        "components": np.bincount(analysis.labels[1:], minlength=len(cards)),
        **{
            f"prototype_{axis.attribute}": np.array(
                [prototypes.get(card, {}).get(axis.attribute) for card in cards.tolist()], object
            )
            for axis in analysis.model.axes
        },
    }
