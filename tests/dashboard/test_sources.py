"""Only what is served, or was uploaded, can be read."""

import json
import os
import zipfile

import numpy as np
import pytest

import voxsift as vs
from fixtures import scenes
from voxsift_dashboard.state import sources
from voxsift_dashboard.state.sources import Served, Source, Upload


@pytest.fixture
def outside(tmp_path):
    """A folder beside the served one, whose name begins like it. Its files would all load."""
    (outside := tmp_path / "served-not").mkdir()
    vs.save(vs.Scan(scenes.picture()), outside / "private.nrrd")
    (outside / "private.raw").write_bytes(bytes(range(64)))
    return outside


def header(data):
    return f"NRRD0004\ntype: uchar\ndimension: 2\nsizes: 8 8\nencoding: raw\ndata file: {data}\n\n"


def refused(state, source, words="outside"):
    before = state.work
    state.open(source)
    with pytest.raises(vs.InputError, match=words):
        state.wait()
    assert state.work is before


def test_no_path_or_link_leaves_the_served_folder(new_state, folder, outside):
    (folder / "link.nrrd").symlink_to(outside / "private.nrrd")
    (folder / "door").symlink_to(outside)
    (folder / "nested").mkdir()
    (folder / "nested" / "link.nrrd").symlink_to(outside / "private.nrrd")
    (folder / "far.nhdr").write_text(header(outside / "private.raw"))
    (folder / "up.nhdr").write_text(header("../served-not/private.raw"))
    new_state(Source(served="private.nrrd"), outside)  # another server's folder, shared in this process
    state = new_state(Source(served="a.nrrd"), folder)
    memento = json.loads(state.memento())
    paths = ["..", "../served-not/private.nrrd", str(outside / "private.nrrd"), "a.nrrd\0"]
    for path in [*paths, "link.nrrd", "door", "door/private.nrrd", "nested", "far.nhdr", "up.nhdr"]:
        refused(state, Source(served=path))
        state.recall(json.dumps(memento | {"served": path}))
        with pytest.raises(vs.InputError, match="outside"):
            state.wait()
    for path in "..", "door", str(outside):
        with pytest.raises(vs.InputError, match="outside"):
            state.served.listing(path)


def test_a_listing_holds_only_what_can_be_opened(new_state, folder, outside, tmp_path):
    (folder / "out.nrrd").symlink_to(outside / "private.nrrd")
    (folder / "in.nrrd").symlink_to(folder / "a.nrrd")
    (folder / "loop.nrrd").symlink_to(folder / "loop.nrrd")
    (folder / "zeta").mkdir()
    (folder / ".hidden").mkdir()
    (folder / "notes.txt").write_text("words")
    os.mkfifo(folder / "pipe.nrrd")
    (alias := tmp_path / "alias").symlink_to(folder)
    assert [path.name for path in Served(alias).listing("")] == ["zeta", "a.nrrd", "b.nrrd", "in.nrrd"]
    state = new_state(Source(served="in.nrrd"), alias)
    for name in "loop.nrrd", "pipe.nrrd", "x" * 5000:
        refused(state, Source(served=name), None)


def test_a_served_file_does_not_open_its_neighbours(new_state, folder):
    state = new_state(Source(served=""), folder / "a.nrrd")
    for path in "b.nrrd", "../b.nrrd", ".", str(folder / "b.nrrd"):
        refused(state, Source(served=path))


def test_with_nothing_served_no_file_of_the_server_opens(new_state, folder, monkeypatch):
    monkeypatch.chdir(folder)
    state = new_state(scenes.picture())
    for path in None, "", ".", "a.nrrd", str(folder / "a.nrrd"):
        refused(state, Source(served=path))
        with pytest.raises(vs.InputError, match="outside"):
            state.served.listing(path or "")
    refused(state, Source(sample=str(folder / "a.nrrd")), "no sample")


def test_an_uploads_name_cannot_leave_its_folder(tmp_path):
    upload = Upload()
    for index, name in enumerate(["../a", "..\\..\\b", str(tmp_path / "c"), "C:\\scans\\d"]):
        upload.append(index, name, b"1")
        upload.append(index, "../other", b"2")
    for name in "", ".", "..", "/", "a", "e\0", "f" * 5000:
        for _ in range(2):
            with pytest.raises(vs.InputError, match="cannot be stored"):
                upload.append(9, name, b"3")
    stored = {path: path.read_bytes() for path in upload.folder.parent.rglob("*") if path.is_file()}
    assert stored == {upload.folder / name: b"12" for name in "abcd"}
    assert not any(tmp_path.iterdir())


def test_an_uploaded_header_or_archive_reads_nothing_of_the_server(new_state, folder, outside, upload):
    state = new_state(scenes.picture(), outside)
    (path := folder / "far.nhdr").write_text(header(outside / "private.raw"))
    refused(state, upload(path))
    with zipfile.ZipFile(folder / "scan.zip", "w") as archive:
        archive.write(path, path.name)
        archive.writestr("../" * 9 + str(outside / "planted"), "text")
    refused(state, upload(folder / "scan.zip"))
    assert not (outside / "planted").exists()
    (path := folder / "private.nhdr").write_text(header("private.raw"))
    state.open(upload(path, outside / "private.raw"))
    assert state.wait().scan.data.ravel().tolist() == list(range(64))


def test_an_upload_has_limits(monkeypatch):
    monkeypatch.setattr(sources, "MAX_UPLOAD", 10)
    monkeypatch.setattr(sources, "MAX_UPLOAD_FILES", 2)
    for last in (2, "c", b""), (1, "b", bytes(9)):
        upload = Upload()
        upload.append(0, "a", b"1")
        upload.append(1, "b", b"2")
        with pytest.raises(vs.InputError, match="at most"):
            upload.append(*last)


def test_a_file_that_changed_is_read_again_while_another_user_holds_it(new_state, folder):
    (folder / "data").mkdir()
    (folder / "data" / "voxels").write_bytes(bytes(64))
    (folder / "detached.nhdr").write_text(header("data/voxels"))
    before = [new_state(Source(served=name), folder).work for name in ("a.nrrd", "detached.nhdr")]
    (folder / "data" / "voxels").write_bytes(bytes([7] * 64))
    assert (new_state(Source(served="detached.nhdr"), folder).work.scan.data == 7).all()
    (folder / "a.nrrd").write_bytes((folder / "b.nrrd").read_bytes())
    assert np.array_equal(new_state(Source(served="a.nrrd"), folder).work.scan.data, scenes.volume(1))
    assert np.array_equal(before[0].scan.data, scenes.volume(0))


def test_a_file_name_that_is_not_unicode_survives_a_reload(new_state, folder):
    name = (folder / "b.nrrd").rename(folder / os.fsdecode(b"\xe9t\xe9 \xc3\xa9.nrrd")).name
    state = new_state(Source(served=name), folder)
    state.recall(state.memento())
    assert np.array_equal(state.wait().scan.data, scenes.volume(1))


def test_equal_voxels_do_not_show_one_user_anothers_file_name(new_state, folder, upload):
    (copy := folder / "copy.nrrd").write_bytes((folder / "a.nrrd").read_bytes())
    states = [new_state(upload(path)) for path in (folder / "a.nrrd", copy)]
    assert [state.work.scan.name for state in states] == ["a.nrrd", "copy.nrrd"]
