"""Time every attribute, rule, clustering method, reader and export on inputs that nothing was tuned to.

Prints nanoseconds per voxel: one Markdown table for each size, with a column for each input.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import voxsift as vs
from benchmarks.rows import figure, timed
from voxsift.attributes import offered
from voxsift.scan import Array

SIZES = {"64x2": (64, 64), "4096x2": (4096, 4096), "64x3": (64, 64, 64), "512x3": (512, 512, 512)}
PATTERNS = "blobs", "noise", "constant", "ramp", "checkerboard"
TYPES = "uint8", "uint16", "float32"
FORMATS = ".nii", ".nii.gz", ".nrrd", ".mha", ".tif", ".vti", ".npy", ".png"
Jobs = Iterator[tuple[str, Callable[[], object]]]


def pattern(name: str, shape: tuple[int, ...], kind: str) -> Array:
    """An image that spans the range of its type, or 0 to 1. Blobs are smooth, with 2% of noise."""
    axes, random = np.indices(shape, np.float32, sparse=True), np.random.default_rng(0)
    image = np.zeros(shape, np.float32)
    match name:
        case "blobs":
            image += 0.49 + 0.49 * sum(np.sin(axis / 5) * np.cos(axis / 23) for axis in axes) / len(shape)
            image += 0.02 * random.random(shape, np.float32)
        case "noise":
            image += random.random(shape, np.float32)
        case "ramp":  # as floats, the deepest tree there is
            image += np.linspace(0, 1, image.size, dtype=np.float32).reshape(shape)
        case "checkerboard":
            image += sum(axes) % 2
    return image if kind == "float32" else (image * np.iinfo(kind).max).astype(kind)


def trees(tree: vs.MaxTree, _: Path) -> Jobs:
    yield "tree", partial(vs.max_tree, tree.scan)
    yield "tree, dark", partial(vs.max_tree, tree.scan, dark=True)
    yield "tree, 8- or 26-connected", partial(vs.max_tree, tree.scan, 3**tree.scan.ndim - 1)


def attributes(tree: vs.MaxTree, _: Path) -> Jobs:
    for name in offered(tree.scan.ndim):
        yield name, partial(lambda name: _anew(tree).attribute(name), name)


def rules(tree: vs.MaxTree, _: Path) -> Jobs:
    keep = np.random.default_rng(0).random(len(tree)) < 0.7
    for rule in vs.RULES:
        yield f"rule {rule}", partial(tree.filter, keep, rule, k=1)


def methods(tree: vs.MaxTree, _: Path) -> Jobs:
    for method in vs.ComponentSettings.param.method.objects:
        yield f"decompose, {method}", partial(lambda name: vs.decompose(_anew(tree), method=name), method)
    yield "decompose, paper preset", lambda: vs.decompose(_anew(tree), preset="paper")
    yield "gallery", partial(vs.gallery, vs.decompose(_anew(tree)))
    for method in vs.GreySettings.param.method.objects:
        yield (
            f"subsegment, {method}",
            partial(lambda name: vs.subsegment(tree.scan, method=name).atypical, method),
        )


def files(tree: vs.MaxTree, folder: Path) -> Jobs:
    for suffix in FORMATS:
        path = folder / f"scan{suffix}"
        yield f"save {suffix}", partial(vs.save, tree.scan, path, force=True)
        yield f"load {suffix}", partial(vs.load, path)
        path.unlink(missing_ok=True)
    for name, write in ("dicom", _write_dicom), ("slices", _write_slices):
        if tree.scan.ndim == 3 and tree.scan.data.dtype.kind == "u":
            with tempfile.TemporaryDirectory(dir=folder) as series:
                write(tree.scan.data, Path(series))
                yield f"load a folder of {name}", partial(vs.load, series)


def exports(tree: vs.MaxTree, folder: Path) -> Jobs:
    found = vs.decompose(_anew(tree))
    select = partial(found.select, len(found) - 1)
    yield "image", lambda: select().image
    yield "mask", lambda: select().mask
    yield "objects", lambda: select().objects.table
    yield "table .csv", partial(vs.save_table, select().objects.table, folder / "objects.csv", force=True)
    yield "surface", (mesh := select().mesh)
    for suffix in ".stl", ".ply", ".vtp":
        yield f"surface {suffix}", partial(vs.save_mesh, mesh(), folder / f"surface{suffix}", force=True)


GROUPS = {group.__name__: group for group in (trees, attributes, rules, methods, files, exports)}


def _anew(tree: vs.MaxTree) -> vs.MaxTree:
    """The same tree without what has been computed on it."""
    return replace(tree, _derived={})


def _write_slices(volume: Array, folder: Path) -> None:
    for index, picture in enumerate(volume):
        vs.save(picture, folder / f"{index:04}.png")


def _write_dicom(volume: Array, folder: Path) -> None:
    from pydicom import Dataset, uid

    series = uid.generate_uid()
    for index, picture in enumerate(volume):
        header = Dataset()
        header.SOPClassUID, header.SeriesInstanceUID, header.Modality = uid.CTImageStorage, series, "CT"
        header.ImagePositionPatient, header.ImageOrientationPatient = [0, 0, index], [1, 0, 0, 0, 1, 0]
        header.PixelSpacing = [1, 1]
        header.set_pixel_data(picture, "MONOCHROME2", 8 * volume.itemsize)
        header.save_as(folder / f"{index:04}.dcm", enforce_file_format=True)


def measure(image: Array, groups: list[str], only: list[str]) -> dict[str, str]:
    """Each job's nanoseconds per voxel. A job that voxsift refuses, with its reason, has a dash."""
    tree = vs.max_tree(image)
    cells = {"nodes per voxel": figure(len(tree) / image.size)}
    with tempfile.TemporaryDirectory() as folder:
        for name, job in (job for group in groups for job in GROUPS[group](tree, Path(folder))):
            if any(word in name for word in only):
                try:
                    cells[name] = figure(timed(job, 3, 0.2)[0] / image.size * 1e9)
                except vs.InputError:
                    cells[name] = "–"
                print(f"{name}: {cells[name]}", file=sys.stderr)  # a large size takes minutes
    return cells


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.wide", description=__doc__)
    for name, choices in ("sizes", SIZES), ("patterns", PATTERNS), ("types", TYPES), ("groups", GROUPS):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="WORD", help="jobs with a word in their name"
    )
    options = parser.parse_args()
    for size in options.sizes:
        columns = {}
        for name, kind in product(options.patterns, options.types):
            try:
                cells = measure(pattern(name, SIZES[size], kind), options.groups, options.only)
            except vs.InputError as error:
                cells = {}
                print(f"{name} {kind}: {error}\n")
            columns[f"{name} {kind}"] = cells
        title = " × ".join(map(str, SIZES[size]))
        print(f"| {title}, ns per voxel | {' | '.join(columns)} |\n|---" + "|--:" * len(columns) + "|")
        for job in dict.fromkeys(job for cells in columns.values() for job in cells):
            print(f"| {job} | {' | '.join(cells.get(job, '') for cells in columns.values())} |")
        print(flush=True)


if __name__ == "__main__":
    main()
