import hashlib
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from voxsift import Cancelled, InputError, downloads
from voxsift.io import load
from voxsift.samples import sample

VOXELS = np.arange(24, dtype="<u2").reshape(2, 3, 4)
NAME = "tiny_4x3x2_uint16.raw"


@pytest.fixture
def closed():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    VOXELS.tofile(tmp_path / NAME)
    entry = downloads.Download("Tiny", NAME, 0.5, "the test", hashlib.sha512(VOXELS).hexdigest())
    monkeypatch.setitem(downloads.DOWNLOADS, "tiny", entry)
    monkeypatch.setenv("VOXSIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as local:
        address = f"http://127.0.0.1:{local.server_port}/"
        monkeypatch.setattr(downloads, "MIRRORS", (address,))
        threading.Thread(target=local.serve_forever, args=(0.01,)).start()
        yield address
        local.shutdown()


def test_a_volume_is_fetched_once_with_progress_and_credit(monkeypatch, closed):
    reports = []
    scan = sample("tiny", progress=lambda *report: reports.append(report))
    assert np.array_equal(scan.data, VOXELS) and scan.spacing == (0.5,) * 3 and "the test" in scan.notes[0]
    assert ("Downloading tiny", 1.0) in reports
    monkeypatch.setattr(downloads, "MIRRORS", (closed,))
    assert np.array_equal(sample("tiny").data, VOXELS)


def test_the_second_mirror_is_tried(monkeypatch, closed, server):
    monkeypatch.setattr(downloads, "MIRRORS", (closed, server))
    assert np.array_equal(sample("tiny").data, VOXELS)


def test_being_offline_is_said(monkeypatch, closed):
    monkeypatch.setattr(downloads, "MIRRORS", (closed,))
    with pytest.raises(InputError, match="offline"):
        sample("tiny")


def test_wrong_or_absent_content_is_not_kept(tmp_path):
    (VOXELS + 1).tofile(tmp_path / NAME)
    with pytest.raises(InputError, match="checksum"):
        sample("tiny")
    (tmp_path / NAME).unlink()
    with pytest.raises(InputError, match="404"):
        sample("tiny")
    assert not list((tmp_path / "cache").iterdir())


def test_a_cancelled_download_leaves_nothing(tmp_path):
    def cancel(stage, fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        sample("tiny", progress=cancel)
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("name", ["aneurism", "bonsai", "engine"])
def test_checksums_match_the_real_voxels(data, name):
    voxels = load(data / f"scans/{name}.nrrd").data
    assert hashlib.sha512(voxels).hexdigest() == downloads.DOWNLOADS[name].sha512
