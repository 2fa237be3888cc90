import re
from pathlib import Path

import numpy as np
from scipy import ndimage

import voxsift as vs

GUIDE = (Path(__file__).parents[3] / "docs" / "python.md").read_text("utf-8")
*EXAMPLES, SKELETON = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)


def test_the_guides_examples_do_what_they_say(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(EXAMPLES), names := {})
    stones = names["stones"]
    assert f'3 is "{names["parts"].describe(3)}"' in GUIDE
    assert np.array_equal(vs.load("stones.nii.gz").data, stones.image)
    assert np.array_equal(names["again"].mask, stones.mask)
    assert len(names["alike"].objects) == 12 and len(names["specks"].objects) == 30
    assert 0 < len(names["large_stones"].objects) < 12 and len(names["finer"]) == 11


def test_the_guides_skeleton_is_without_the_table(data, dice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ct_chest_dicom").symlink_to(data / "scans" / "ct_chest_dicom")
    exec(SKELETON, names := {"vs": vs})
    scan, mask = names["ct"], names["skeleton"].mask
    # The body, found without the tree: the largest region, once the table's thin shells are opened away.
    body = ndimage.maximum_filter(ndimage.minimum_filter(scan.data > -500, (1, 9, 9)), (1, 9, 9))
    labels = ndimage.label(body)[0]
    body = np.array(
        [ndimage.binary_fill_holes(plane) for plane in labels == np.bincount(labels[body]).argmax()]
    )
    dense = scan.data >= 150
    table = dense & ~ndimage.maximum_filter(body, (1, 9, 9))
    assert table.sum() > 0.3 * mask.sum(), "a threshold would take the table too"
    assert (mask & table).sum() < 0.001 * mask.sum()
    assert dice(mask, dense & ndimage.minimum_filter(body, (1, 9, 9))) > 0.85
