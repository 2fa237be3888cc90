"""Synthetic scans to try things on, each with its ground truth."""

from collections.abc import Iterator

import numpy as np

from voxsift.downloads import DOWNLOADS, download
from voxsift.errors import InputError
from voxsift.progress import Progress, reporting
from voxsift.scan import Array, Scan

SAMPLES = {
    "volume": "Synthetic vessels, stones, plates and organs in a shaded, noisy body",
    "page": "Synthetic page of text under salt-and-pepper noise",
    "mammogram": "Synthetic mammogram with small bright specks",
}
"""The built-in samples, which need no network."""

VESSEL, STONE, PLATE = 1, 2, 3
"""The labels in the truth of the volume."""

_ORGAN = 0  # a decoy, which the truth counts as background
_RADII = {_ORGAN: (17, 19), STONE: (4, 7), PLATE: (11, 15)}
_SIDE = 144
_BODY = np.array([68.0, 62.0, 67.0])  # semi-axes in voxels
_LINES = (
    "A tree of bright shapes",
    "grows from every picture.",
    "Sift its branches by size,",
    "and the dust falls away",
    "while these words remain.",
)


def sample(name: str = "volume", *, progress: Progress | None = None) -> Scan:
    """A built-in sample from `SAMPLES`, or a public volume from `DOWNLOADS`, fetched on first use."""
    if name in DOWNLOADS:
        with reporting(progress):
            return download(name)
    if name not in SAMPLES:
        raise InputError(
            f"There is no sample called {name}. Choose from {', '.join([*SAMPLES, *DOWNLOADS])}."
        )
    return synthetic(name)[0]


def synthetic(name: str, seed: int = 0) -> tuple[Scan, Array]:
    """A built-in sample and its truth: the volume's labels, the clean page, or the mask of the specks."""
    makers = {"volume": _volume, "page": _page, "mammogram": _mammogram}
    if name not in makers:
        raise InputError(f"There is no synthetic sample called {name}. Choose from {', '.join(makers)}.")
    return makers[name](np.random.default_rng(seed))


def _volume(random: np.random.Generator) -> tuple[Scan, Array]:
    """Three kinds of structure and two unlabelled organs, at one contrast: no threshold parts them."""
    depth = np.full((_SIDE,) * 3, -np.inf, "f4")  # how far inside a structure each voxel is
    root = np.array([_SIDE / 2 - 60, _SIDE / 2, _SIDE / 2])
    for start, end, radius in _branches(random, root, np.array([1.0, 0, 0]), np.array([0, 0, 1.0]), 0):
        box, offsets = _around((start + end) / 2, np.abs(end - start) / 2 + radius + 1)
        half = (end - start) / 2
        nearest = np.clip(offsets @ half / (half @ half), -1, 1)[..., None] * half
        depth[box] = np.maximum(depth[box], radius - np.linalg.norm(offsets - nearest, axis=-1))
    truth = (depth > 0).astype("u1") * VESSEL
    for label in [_ORGAN] * 2 + [PLATE] * 4 + [STONE] * 12:
        _scatter(random, label, depth, truth)
    z, y, x = np.ix_(*[((np.arange(_SIDE) - _SIDE / 2) / length).astype("f4") for length in _BODY])
    body = np.clip((1 - np.sqrt(z**2 + y**2 + x**2)) * 30, 0, 1)
    shading = 100 + 10 * x + 7 * z + 4 * y
    noise = 3 * random.standard_normal(depth.shape, "f4")
    data = 8 + body * (shading - 8) + 52 * np.clip(depth + 0.5, 0, 1) + noise * body
    axes = Scan(truth).axes
    origin = -0.8 * (_SIDE - 1) / 2 * axes.sum(0)
    return Scan(
        data.round().clip(0, 255).astype("u1"), (0.8,) * 3, origin, axes, name="synthetic volume"
    ), truth


def _branches(
    random: np.random.Generator, point: Array, heading: Array, side: Array, generation: int
) -> Iterator[tuple[Array, Array, float]]:
    """The short straight pieces of a vessel, which curves, tapers and forks, and of its descendants."""
    bend = random.normal(0, 0.07, 3)
    for piece in range(5):
        heading = _unit(heading + bend)
        end = point + heading * 6.4 * 0.85**generation
        if _reach(end) > 0.9 and generation:
            return
        yield point, end, max(4.6 * 0.77 ** (generation + piece / 5), 1.25)
        point = end
    if generation < 5:
        side = _unit(side - (side @ heading) * heading)
        for sign in (-1, 1):
            fork = _unit(heading + sign * random.uniform(0.6, 0.95) * side)
            turned = np.cross(heading, side) + random.normal(0, 0.25, 3)
            yield from _branches(random, point, fork, turned, generation + 1)


def _scatter(random: np.random.Generator, label: int, depth: Array, truth: Array) -> None:
    """Add one organ, stone or plate at a random place inside the body, clear of everything else."""
    while True:
        radius = random.uniform(*_RADII[label])
        centre = _SIDE / 2 + random.uniform(-1, 1, 3) * _BODY
        if _reach(centre) > 0.93 - radius / _BODY.min():
            continue
        box, offsets = _around(centre, np.full(3, radius + 5))
        if label == STONE:
            inside = radius - np.linalg.norm(offsets * random.uniform(1, 1.12, 3), axis=-1)
        elif label == _ORGAN:
            inside = radius - np.linalg.norm(offsets * (1, 1.6, 1.6), axis=-1)
        else:
            height = offsets @ _unit(random.normal(size=3))
            inside = np.minimum(1.4 - np.abs(height), radius - np.linalg.norm(offsets, axis=-1))
        if (depth[box][inside > -4] <= 0).all():
            depth[box] = np.maximum(depth[box], inside)
            truth[box][inside > 0] = label
            return


def _around(centre: Array, reach: Array) -> tuple[tuple[slice, ...], Array]:
    """A box of the volume, and each of its voxels' offset from `centre`."""
    low, high = (np.clip(corner, 0, _SIDE).astype(int) for corner in (centre - reach, centre + reach + 2))
    box = tuple(map(slice, low, high))
    return box, np.moveaxis(np.mgrid[box], 0, -1) - centre


def _reach(point: Array) -> float:
    """0 at the body's centre and 1 on its surface."""
    return float(np.linalg.norm((point - _SIDE / 2) / _BODY))


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


def _page(random: np.random.Generator) -> tuple[Scan, Array]:
    """Black text on white, with 30% of the pixels set to black or white at random."""
    from PIL import Image, ImageDraw, ImageFont

    picture = Image.new("L", (768, 448), 255)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(56)
    for row, line in enumerate(_LINES):
        draw.text((40, 30 + 78 * row), line, fill=0, font=font, stroke_width=1)
    clean = (np.array(picture) > 127).astype("u1") * 255
    chance = random.random(clean.shape)
    noisy = np.where(chance < 0.3, (chance < 0.15).astype("u1") * 255, clean)
    return Scan(noisy, name="synthetic page"), clean


def _mammogram(random: np.random.Generator) -> tuple[Scan, Array]:
    """Textured tissue that thins towards the skin, with a cluster of specks and some scattered ones."""
    side = 512
    y, x = np.mgrid[:side, :side].astype(float)
    reach = np.hypot((y - 256) / 300, x / 490)
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    texture = np.fft.irfft2(np.fft.rfft2(random.normal(size=y.shape)) / (frequency + 0.008) ** 2)
    thickness = np.sqrt(np.clip(1 - reach**2, 0, 1))
    data = 150 + thickness * (3000 - 3.2 * x + 150 * texture / texture.std())
    specks = np.zeros(y.shape, bool)
    centres: list[Array] = []
    while len(centres) < 30:
        centre = random.normal((215, 265), 28) if len(centres) < 18 else random.uniform((60, 130), (450, 420))
        row, column = centre.astype(int).clip(8, side - 9)
        if (
            reach[row, column] > 0.85
            or column < 130
            or any(np.hypot(*(centre - old)) < 12 for old in centres)
        ):
            continue
        centres.append(centre)
        box = np.s_[row - 7 : row + 8, column - 7 : column + 8]
        distance = np.hypot(y[box] - centre[0], x[box] - centre[1])
        cover = np.clip(random.uniform(1.4, 2.6) + 0.5 - distance, 0, 1)
        data[box] += random.uniform(280, 420) * cover
        specks[box] |= cover >= 0.5
    data += random.normal(0, 14, y.shape)
    return Scan(data.round().clip(0, 4095).astype("u2"), (0.1, 0.1), name="synthetic mammogram"), specks
