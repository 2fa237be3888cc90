"""A work as files for the browser to save."""

import re
import shutil
import tempfile
from pathlib import Path

import numpy as np

import voxsift as vs
from voxsift.steps import Pass
from voxsift.study.sheet import SIZE, save_sheet
from voxsift_dashboard.state.sources import Served
from voxsift_dashboard.state.work import Work

IMAGE_FORMATS = {"NIfTI": ".nii.gz", "NRRD": ".nrrd", "MetaImage": ".mha", "TIFF": ".tif", "PNG": ".png"}
MESH_FORMATS = {"STL": ".stl", "PLY": ".ply", "VTP": ".vtp"}


def export(work: Work, what: str, suffix: str) -> tuple[str, bytes]:
    """A file's name and content. The name holds nothing of the scan's own, which may name a patient."""
    vs.report(f"Writing the {what}")
    result, scan = work.result, work.scan
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, what + suffix)
        match what:
            case "filtered":
                vs.save(scan.with_data(result.image), path)
            case "mask":
                vs.save(scan.with_data(result.mask), path)
            case "labels":
                vs.save(scan.with_data(result.objects.labels), path)
            case "surface":
                if not result.mask.any():
                    raise vs.InputError("Nothing is selected, so there is no surface to export.")
                vs.save_mesh(result.mesh(), path)
            case "objects":
                vs.save_table(object_table(work), path)
            case "recipe":
                work.recipe.save(path)
            case "gallery":
                save_sheet(vs.gallery(work.analysis, SIZE), work.colours, 3 if work.is_grey else 5, path)
            case "clusters":
                for number, card in enumerate(work.analysis.cards):
                    image = scan.with_data(work.analysis.image(card.criterion))
                    vs.save(image, Path(folder, "clusters", f"cluster_{number:02}{suffix}"))
                path = Path(shutil.make_archive(str(Path(folder, what)), "zip", Path(folder, "clusters")))
        return path.name, path.read_bytes()


def object_table(work: Work) -> dict[str, np.ndarray]:
    """The engine's table, with the name of the card that each object comes from."""
    table = work.result.objects.table
    inner = tuple(column for name, column in table.items() if re.fullmatch("voxel_[zyx]", name))
    cards = work.result.view("cards", lambda volume: volume[inner])
    return table | {"cluster": np.array(["", *work.titles])[cards]}


def python_code(work: Work, served: Served) -> str:
    source, recipe = work.source, work.recipe
    path = source.upload.path.name if source.upload else None
    if source.served is not None:
        path = str(served.resolve(source.served))
    fitted = [step.source.digest for step in recipe.steps if isinstance(step, Pass)]
    # Fitting again repeats the clusters only if they were fitted to this scan, not brought from another.
    is_own = fitted[-1] == work.scan.digest and (len(fitted) == 1 or fitted[0] == work.original.digest)
    return vs.python_code(recipe, path, source.sample, refit=is_own)
