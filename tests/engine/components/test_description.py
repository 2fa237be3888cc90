import re

import numpy as np
import pytest

import voxsift as vs

Z, Y, X = np.mgrid[-32:32, -32:32, -32:32] + 0.5
RADIUS = np.hypot(Y, X)


def described(mask, spacing=None):
    return vs.decompose(vs.Scan(mask, spacing), clusters=1).describe(0)


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        (np.hypot(RADIUS, Z) < 10, "1 round object, 20 mm across"),
        (np.hypot(RADIUS, Z / 2) < 6, "1 oval object, 24 mm across"),
        ((RADIUS < 3) & (abs(Z) < 20), "1 elongated object, 40 mm long"),
        ((RADIUS < 15) & (abs(Z) < 1), "1 flat object, 30 mm across"),
        (np.hypot(RADIUS, Z) < 25, "1 large region, 50 mm across"),
        (
            (np.hypot(RADIUS, Z - 15) < 4) | (np.hypot(RADIUS, Z + 9) < 8),
            "2 round objects, 8 to 16 mm across",
        ),
    ],
)
def test_known_shapes_get_their_name_and_true_size(mask, words):
    assert described(mask, (1, 1, 1)) == words


def test_units_follow_the_spacing():
    disc = RADIUS[0] < 7
    assert described(disc) == "1 round object, 14 px across"
    assert described(disc, (0.001, 0.001)) == "1 round object, 14 µm across"
    assert described(np.hypot(RADIUS, Z * 2) < 10, (2, 1, 1)) == "1 round object, 20 mm across"


def test_unlike_objects_are_not_given_one_name():
    cross = (np.hypot(Y, Z) < 2) | (np.hypot(X, Z) < 2) | (RADIUS < 2)
    assert described(cross).startswith("1 branching or curved object")
    ball = np.hypot(np.hypot(Y - 15, X - 15), Z - 15) < 4
    assert described(cross | ball).startswith("2 objects (mostly branching or curved), 8 to")


def test_specks_are_counted_once():
    image = np.zeros((9, 9), np.uint8)
    image[1, 1:4], image[5, 5] = (1, 2, 3), 7
    assert described(image) == "2 specks of up to 3 pixels"
    assert described(0 * image) == "Nothing but background"


def test_a_card_counts_the_objects_of_its_mask(clouds):
    parts = vs.decompose(clouds)
    for cluster in range(1, len(parts)):
        count = int(re.match(r"\d+", parts.describe(cluster))[0])
        assert count == len(parts.select(cluster).objects)
