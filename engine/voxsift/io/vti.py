"""VTK image data. Its coordinates are taken as LPS millimetres, as ITK writes them."""

from pathlib import Path
from typing import Any

import numpy as np

from voxsift.errors import InputError
from voxsift.io.geometry import LPS, known, place, stored, unknowns
from voxsift.io.request import Request
from voxsift.limits import require_room
from voxsift.scan import Scan


def read(path: Path, request: Request) -> Scan:
    """Read one array of point or cell data. Arrays and their components are offered as channels."""
    from vtkmodules.util.numpy_support import vtk_to_numpy

    image = _image(path)
    channels = []
    for on_cells, fields in enumerate([image.GetPointData(), image.GetCellData()]):
        for array in filter(None, map(fields.GetArray, range(fields.GetNumberOfArrays()))):
            name, values = array.GetName() or "", vtk_to_numpy(array).reshape(array.GetNumberOfTuples(), -1)
            if values.shape[1] == 1 or (values.shape[1] in (3, 4) and values.dtype == "u1"):
                channels.append((name, values, on_cells))
            else:
                channels += [(f"{name}[{n}]", values[:, n : n + 1], on_cells) for n in range(values.shape[1])]
    if not channels:
        raise InputError(f"{path.name} holds no voxels.")
    name, values, on_cells = channels[request.choose(channel=[name for name, *_ in channels])["channel"]]
    points = np.array(image.GetDimensions())
    data = (request.grey(values) if values.shape[1] > 1 else values).reshape(
        np.maximum(points - on_cells, 1)[::-1]
    )
    matrix = np.array([[image.GetDirectionMatrix().GetElement(i, j) for i in range(3)] for j in range(3)])
    steps = matrix * np.array(image.GetSpacing())[:, None]
    origin = image.GetOrigin() + (image.GetExtent()[::2] + 0.5 * on_cells * (points > 1)) @ steps
    flags = known(name, calibrated=True, oriented=name.startswith("voxsift"))
    return place(data.copy(), steps[::-1] * LPS, origin * LPS, **flags)


def write(scan: Scan, path: Path) -> None:
    """Write the voxels as point data."""
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

    steps = scan.affine[:3, :3] * LPS[:, None]
    spacing = np.linalg.norm(steps, axis=0)
    image = vtkImageData()
    image.SetDimensions(*(*scan.shape[::-1], 1)[:3])
    image.SetSpacing(*spacing)
    image.SetOrigin(*(scan.origin * LPS))
    image.SetDirectionMatrix(*(steps / spacing).ravel())
    values = numpy_to_vtk(stored(scan)[0].ravel())
    values.SetName(unknowns(scan))
    image.GetPointData().SetScalars(values)
    writer = vtkXMLImageDataWriter()
    writer.SetCompressionLevel(1)
    writer.SetInputData(image)
    writer.SetFileName(str(path))
    if not writer.Write():
        raise OSError("the disk is full or the folder is closed")


def _image(path: Path) -> Any:
    """VTK reports damage as events and carries on, so they are collected."""
    from vtkmodules.vtkCommonCore import vtkObject
    from vtkmodules.vtkIOXML import vtkXMLImageDataReader

    reader: Any = vtkXMLImageDataReader()
    failures: list[str] = []
    for source in (reader, reader.GetExecutive()):
        source.AddObserver("ErrorEvent", lambda _, event: failures.append(event))
    printing = vtkObject.GetGlobalWarningDisplay()
    vtkObject.GlobalWarningDisplayOff()  # the XML parser prints its own errors, and cannot be observed
    try:
        reader.SetFileName(str(path))
        if read := reader.GetExecutive().UpdateInformation():
            extent = reader.GetOutputInformation(0).Get(reader.GetExecutive().WHOLE_EXTENT())
            require_room(np.diff(extent)[::2] + 1, 8, f"Reading {path.name}")
            read = reader.GetExecutive().Update()
    finally:
        vtkObject.SetGlobalWarningDisplay(printing)
    image = reader.GetOutput()
    if not read or failures or reader.GetErrorCode() or not image.GetNumberOfPoints():
        raise ValueError("VTK could not read it")
    return image
