import numpy as np
import pytest

import voxsift as vs


def blocks():
    """A long bar and a cube, in 20 × 30 × 40 voxels that are 40 mm on every side."""
    image = np.zeros((20, 30, 40), np.uint8)
    image[2:4, 3:6, 4:36], image[12:17, 15:22, 26:36] = 100, 100
    return vs.Scan(image, (2, 4 / 3, 1))


def test_each_card_shows_its_own_mask_from_the_front():
    parts = vs.decompose(blocks())
    cards = vs.gallery(parts, size=40)
    assert [card.title for card in cards] == ["Cluster 0", "Cluster 1"]
    for number, card in enumerate(cards):
        silhouette = parts.select(number).mask.any(axis=1)[::-1].repeat(2, axis=0)  # superior is up
        assert np.array_equal(card.shading > card.shading.max() / 3, silhouette)
        assert card.description == parts.describe(number)


def test_the_view_does_not_depend_on_how_the_array_is_stored():
    scan = blocks()
    order = [2, 0, 1]
    stored = vs.Scan(
        scan.data.transpose(order)[::-1],
        np.take(scan.spacing, order),
        axes=scan.axes[order] * [[-1], [1], [1]],
    )
    for one, other in zip(*(vs.gallery(vs.decompose(each)) for each in (scan, stored)), strict=True):
        assert np.array_equal(one.shading, other.shading)


def test_a_picture_keeps_its_proportions_and_its_thin_lines():
    image = np.zeros((400, 400), np.uint8)
    image[201, 20:380] = 9
    (card,) = vs.gallery(vs.decompose(vs.Scan(image, (1, 2))), size=100)
    assert card.shading.shape == (50, 100) and card.shading[25].max() > 50 and not card.shading[:20].any()
    picture = card.picture("#ff0000")
    assert picture.shape == (50, 100, 3) and picture[25, 50, 0] > 2 * picture[25, 50, 1]


@pytest.mark.parametrize("analyse", [lambda image: vs.decompose(image, clusters=64), vs.subsegment])
def test_every_card_has_its_own_colour_and_picture(analyse):
    analysis = analyse(np.random.default_rng(0).normal(size=(24, 24, 24)))
    cards = vs.gallery(analysis, size=24)
    assert len(set(vs.colours(analysis))) == len(cards) == len(analysis.cards)
    for card, preview in zip(analysis.cards, cards, strict=True):
        assert np.array_equal(preview.shading > 0, analysis.select(card.criterion).mask.any(axis=1)[::-1])


@pytest.mark.parametrize("size", [0, 2.5, 10**6])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(vs.InputError, match="pixels wide"):
        vs.gallery(vs.decompose(blocks()), size)
