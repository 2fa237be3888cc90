"""Meshes and volumes as the bytes that the 3D view draws. Pure functions, safe to run on any thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from voxsift.scan import Array

if TYPE_CHECKING:
    from pyvista import PolyData

DRAFT_TRIANGLES = 40_000
LONGEST_SIDE = 256


@dataclass(frozen=True)
class Packed:
    """Surfaces or a volume, ready to send. Empty if there is nothing to draw."""

    fields: dict[str, Any]


def pack_surfaces(surfaces: Sequence[tuple["PolyData", str]]) -> Packed:
    """Meshes in RAS millimetres, each with its "#rrggbb" colour, as one mesh."""
    points, normals, colours, triangles = [], [], [], []
    count = 0
    for mesh, colour in surfaces:
        if mesh.n_cells == 0:
            continue
        mesh = mesh if mesh.is_all_triangles else mesh.triangulate()
        faces: Array = mesh.regular_faces
        points.append(np.asarray(mesh.points, "<f4"))
        normals.append(_normals(points[-1], faces))
        colours.append(np.tile(np.frombuffer(bytes.fromhex(colour[1:]), np.uint8), (mesh.n_points, 1)))
        triangles.append((faces + count).astype("<u4"))
        count += mesh.n_points
    if not points:
        return Packed({})
    parts = {"points": points, "normals": normals, "colours": colours, "triangles": triangles}
    arrays = {name: np.concatenate(part) for name, part in parts.items()}
    if len(arrays["triangles"]) > 2 * DRAFT_TRIANGLES:
        arrays["draft"] = _draft(arrays["points"], arrays["triangles"])
    return Packed({name: array.tobytes() for name, array in arrays.items()})


def pack_volume(voxels: Array, affine: Array, longest_side: int = LONGEST_SIDE) -> Packed:
    """A (z, y, x) uint8 volume, cropped to what is not zero and shrunk by maximum to `longest_side`.

    `affine` maps (x, y, z) indices to RAS millimetres, as `Scan.affine` does.
    """
    if voxels.dtype != np.uint8 or voxels.ndim != 3:
        raise ValueError(f"A volume is a 3D uint8 array, not {voxels.ndim}D {voxels.dtype}.")
    plan = voxels.max(axis=0)
    used = [np.flatnonzero(part) for part in (voxels.any(axis=(1, 2)), plan.any(axis=1), plan.any(axis=0))]
    if not used[0].size:
        return Packed({})
    voxels = voxels[tuple(slice(part[0], part[-1] + 1) for part in used)]
    steps = -(-np.array(voxels.shape) // longest_side)
    for axis, step in enumerate(steps):
        voxels = _block_maximum(voxels, axis, step)
    # A border of zeros closes the shapes that touch the edge.
    voxels = np.pad(voxels, 1)
    first = np.array([part[0] for part in used]) + (steps - 1) / 2 - steps
    origin = affine[:3, :3] @ first[::-1] + affine[:3, 3]
    voxels, origin, columns = _rectangular(voxels, origin, affine[:3, :3] * steps[::-1])
    spacing = np.linalg.norm(columns, axis=0)
    return Packed(
        {
            "voxels": voxels.tobytes(),
            "dimensions": list(voxels.shape[::-1]),
            "origin": origin.tolist(),
            "spacing": spacing.tolist(),
            "directions": (columns / spacing).T.tolist(),
        }
    )


def _normals(points: Array, faces: Array) -> Array:
    """Each vertex's normal: those of its triangles, weighted by area."""
    a, b, c = (points[corner] for corner in faces.T)
    facing = np.cross(b - a, c - a)
    sums = [np.bincount(faces.ravel(), np.repeat(part, 3), len(points)) for part in facing.T]
    normals = np.column_stack(sums)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return (normals / np.where(lengths > 0, lengths, 1)).astype("<f4")


def _draft(points: Array, triangles: Array) -> Array:
    """Fewer triangles, to draw while the view moves: the vertices in each cell of a grid become one."""
    a, b, c = (points[corner] for corner in triangles.T)
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    cells = ((points - points.min(axis=0)) / (np.sqrt(3 * area / DRAFT_TRIANGLES) or 1)).astype(np.int64)
    keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    merged = first[cell][triangles]
    return merged[(merged != np.roll(merged, 1, axis=1)).all(axis=1)].astype("<u4")


def _block_maximum(voxels: Array, axis: int, step: int) -> Array:
    along = np.moveaxis(voxels, axis, 0)
    result = along[::step].copy(order="K")
    for offset in range(1, step):
        part = along[offset::step]
        np.maximum(result[: len(part)], part, out=result[: len(part)])
    return np.moveaxis(result, 0, axis)


def _rectangular(voxels: Array, origin: Array, columns: Array) -> tuple[Array, Array, Array]:
    """The volume on a grid with right angles. The ray caster needs one, and gantry tilt spoils it."""
    directions, sheared = np.linalg.qr(columns)
    upright = directions * np.diag(sheared)
    to_upright = np.linalg.solve(upright, columns)
    if np.allclose(to_upright, np.eye(3), atol=1e-3):
        return voxels, origin, upright
    from scipy.ndimage import affine_transform

    corners = np.array(list(product(*[(0, length - 1) for length in voxels.shape[::-1]]))) @ to_upright.T
    low = np.floor(corners.min(axis=0))
    shape = (np.ceil(corners.max(axis=0)) - low + 1).astype(int)
    back = np.linalg.inv(to_upright)
    voxels = affine_transform(voxels, back[::-1, ::-1], (back @ low)[::-1], tuple(shape[::-1]), order=1)
    return voxels, origin + upright @ low, upright
