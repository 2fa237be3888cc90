"""Surfaces as STL, PLY or VTP."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from voxsift.errors import InputError
from voxsift.io.atomic import atomic
from voxsift.io.geometry import LPS

_SPACE = "voxsift surface in millimetres. SPACE=LPS"


def save_mesh(mesh: Any, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write a PyVista surface that is in RAS millimetres. The file is in LPS, as 3D Slicer expects."""
    from vtkmodules.vtkIOGeometry import vtkSTLWriter
    from vtkmodules.vtkIOPLY import vtkPLYWriter
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    suffix = Path(path).suffix.lower()
    if suffix not in (".stl", ".ply", ".vtp"):
        raise InputError(f"{Path(path).name} is not a surface's name. End it in .stl, .ply or .vtp.")
    if not mesh.n_cells:
        raise InputError("The surface is empty, so there is nothing to save.")
    turned = mesh.triangulate().transform(np.diag([*LPS, 1]), inplace=False)
    writer: Any
    if suffix == ".stl":
        writer = vtkSTLWriter()
        writer.SetFileTypeToBinary()
        writer.SetHeader(_SPACE)
    elif suffix == ".ply":
        writer = vtkPLYWriter()
        writer.AddComment(_SPACE)
    else:
        writer = vtkXMLPolyDataWriter()
        writer.SetCompressionLevel(1)
        turned.field_data["SPACE"] = ["LPS"]
    with atomic(path, force) as draft:
        writer.SetInputData(turned)
        written = draft.with_suffix(suffix)  # VTK would add .ply to a name that ends in .PLY
        writer.SetFileName(str(written))
        if not writer.Write() or writer.GetErrorCode():
            raise OSError("the disk is full or the folder is closed")
        written.replace(draft)
