"""A mask's surface as a PyVista mesh. Nothing here renders, so no OpenGL is needed."""

from typing import TYPE_CHECKING

import numpy as np

from voxsift.limits import require_memory
from voxsift.progress import report
from voxsift.scan import Array

if TYPE_CHECKING:
    import pyvista

_BYTES_PER_TRIANGLE = 100


def surface(mask: Array, affine: Array, smooth: bool = False) -> "pyvista.PolyData":
    """Closed triangles halfway between the mask's voxels and the rest, facing outwards.

    `affine` maps (x, y, z) indices to the mesh's coordinates. A 2D mask gives a slab one unit thick.
    """
    import pyvista

    report("Building the surface")
    mask = mask.astype(bool, copy=False).reshape((-1, *mask.shape[-2:]))
    rows = np.asarray(mask.any(axis=2))
    if not rows.any():
        return pyvista.PolyData()
    used = [np.flatnonzero(axis) for axis in (rows.any(axis=1), rows.any(axis=0), mask.any(axis=(0, 1)))]
    cropped = np.pad(mask[tuple(slice(axis[0], axis[-1] + 1) for axis in used)], 1)
    require_memory(_BYTES_PER_TRIANGLE * triangle_count(cropped), "Building the surface")
    grid = pyvista.ImageData(dimensions=cropped.shape[::-1], origin=[axis[0] - 1 for axis in used[::-1]])
    grid.point_data["mask"] = cropped.ravel().view(np.uint8)
    mesh = grid.contour([0.5], method="flying_edges", compute_scalars=False)
    if smooth:
        mesh = mesh.smooth_taubin(
            n_iter=12, pass_band=0.1, boundary_smoothing=False, normalize_coordinates=True
        )
    faces = mesh.regular_faces if np.linalg.det(affine) > 0 else mesh.regular_faces[:, ::-1]
    points = np.asarray(mesh.points) @ affine[:3, :3].T
    points += affine[:3, 3]
    return pyvista.PolyData.from_regular_faces(points, faces, deep=True)


def triangle_count(labels: Array) -> int:
    """About how many triangles the surfaces of a volume's non-zero labels have: two for each voxel face."""
    faces = 0
    for axis in range(3):
        along = np.moveaxis(labels, axis, 0)
        faces += sum(map(np.count_nonzero, (along[1:] != along[:-1], along[0], along[-1])))
    return 2 * faces


def shrink(image: Array, factors: tuple[int, ...] | list[int]) -> Array:
    """The maximum over blocks. Striding would lose thin vessels."""
    for axis, factor in enumerate(factors):
        if factor > 1:
            source = np.moveaxis(image, axis, 0)
            smaller = source[::factor].copy(order="K")
            for offset in range(1, factor):
                part = source[offset::factor]
                np.maximum(smaller[: len(part)], part, out=smaller[: len(part)])
            image = np.moveaxis(smaller, 0, axis)
    return image
