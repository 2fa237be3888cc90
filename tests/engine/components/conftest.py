import numpy as np
import pytest
from scipy import ndimage

import voxsift as vs
from voxsift.samples import synthetic


@pytest.fixture(scope="session")
def sample():
    """The synthetic volume's default decomposition, and its truth."""
    scan, truth = synthetic("volume")
    return vs.decompose(scan), truth


@pytest.fixture(scope="session", params=[(64, 72), (20, 24, 28)], ids=["2D", "3D"])
def clouds(request):
    """Smooth random blobs under fine noise, on anisotropic voxels."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=request.param), 1.5)
    data = 1000 + 60 * field / field.std() + rng.normal(0, 6, field.shape)
    return vs.Scan(data.astype(np.int16), (2.0, 0.5, 0.7)[-field.ndim :])


@pytest.fixture(scope="session")
def dice():
    return lambda a, b: 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))
