import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from voxsift import InputError, Scan
from voxsift.io import load


@pytest.fixture
def volume():
    return np.random.default_rng(0).integers(0, 4000, (6, 20, 24)).astype("u2")


@pytest.fixture
def oblique(volume):
    """Anisotropic, rotated, left-handed and off-centre, so that any slip in geometry shows."""
    axes = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()
    return Scan(volume, (2.5, 0.7, 0.4), (12.5, -80.25, 33), axes)


@pytest.fixture
def refused():
    """Check that loading fails with one line that names the cause."""

    def check(path, cause, **options):
        with pytest.raises(InputError, match=cause) as caught:
            load(path, **options)
        assert "\n" not in str(caught.value)
        return caught.value

    return check
