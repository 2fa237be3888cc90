"""Undo and redo, and coming back after a reload."""

import gc
import json

import numpy as np
import pytest

import voxsift as vs
from fixtures import scenes
from voxsift_dashboard.state import history
from voxsift_dashboard.state.exports import python_code
from voxsift_dashboard.state.sources import Source

STEPS = [
    lambda state: state.tick([2, 3]),
    lambda state: state.tick([2, 3, 4, 5]),
    lambda state: state.set_part(("range", "volume"), lambda: vs.Range("volume", 30, None)),
    lambda state: state.annotate("names", 2, "stones"),
    lambda state: state.annotate("recoloured", 2, "#102030"),
    lambda state: state.choose(largest=3),
    lambda state: state.configure(clusters=4),
    lambda state: state.tick([1, 2]),
    lambda state: state.edit("split", lambda work: work.splitting(1, 2)),
    lambda state: state.edit("split", lambda work: work.splitting(1, 2)),
    lambda state: state.edit("crop", lambda work: work.on(work.scan.crop([(2, 38), (0, 48), (4, 50)]))),
    lambda state: state.edit("crop", lambda work: work.on(work.scan.crop([(0, 30), (3, 44), (0, 46)]))),
    lambda state: state.edit("spacing", lambda work: work.on(work.scan.with_spacing((3, 0.5, 0.5)))),
    lambda state: state.edit("spacing", lambda work: work.on(work.scan.with_spacing((1, 0.7, 0.7)))),
    lambda state: state.tick([1, 2, 3]),
    lambda state: state.edit("pass", lambda work: work.on(work.result.scan)),
    lambda state: state.tick([2]),
    lambda state: state.use_mode(vs.GreySettings),
    lambda state: state.configure(alpha=0.4),
    lambda state: state.tick([1, 5]),
    lambda state: state.configure(remove_background=True),
    lambda state: state.edit("pass", lambda work: work.on(work.result.scan)),
    lambda state: state.use_mode(vs.ComponentSettings),
]


def seen(work):
    """Everything that a user can see of a work."""
    voxels = work.scan.data.tobytes(), work.result.image.tobytes(), work.result.mask.tobytes()
    facts = work.scan.affine.round(9).tolist(), work.ticks, work.titles, work.colours, work.recipe
    return hash(voxels), *facts


def test_undo_and_redo_retrace_every_kind_of_change(new_state, folder):
    state = new_state(Source(served="a.nrrd"), folder)
    trail = [seen(state.work)]
    for step in STEPS:
        step(state)
        trail.append(seen(state.wait()))
        assert trail[-1] != trail[-2]
    for back, expected in (True, trail[-2::-1]), (False, trail[1:]):
        for sight in expected:
            state.travel(back)
            assert seen(state.wait()) == sight
        assert state.can_travel == (not back, back)
        state.travel(back)
        assert seen(state.wait()) == expected[-1]


def test_a_reload_and_the_python_code_repeat_every_kind_of_change(new_state, folder):
    state, reloaded = new_state(Source(served="a.nrrd"), folder), new_state(served=folder)
    for step in STEPS:
        step(state)
        work, names = state.wait(), {}
        reloaded.recall(state.memento())
        assert seen(reloaded.wait()) == seen(work)
        exec(python_code(work, state.served), names)
        assert np.array_equal(names["result"].image, work.result.image)
        assert np.array_equal(names["result"].mask, work.result.mask)


@pytest.mark.parametrize("gesture, undone", [(1e9, None), (0, 50)])
def test_a_drag_is_one_step(state, monkeypatch, gesture, undone):
    monkeypatch.setattr(history, "ONE_GESTURE", gesture)
    for low in 40, 50, 60:
        state.set_part(("range", "volume"), lambda low=low: vs.Range("volume", low, None))
        state.wait()
    state.travel(True)
    assert getattr(state.wait().result.criterion, "low", None) == undone


def test_a_change_ends_redo_and_another_scan_ends_undo(state):
    state.tick([1])
    state.travel(True)
    state.tick([])
    state.wait()
    assert state.can_travel == (False, True)
    state.tick([2])
    state.wait()
    assert state.can_travel == (True, False)
    state.open(Source(scan=vs.Scan(scenes.picture())))
    state.wait()
    assert state.can_travel == (False, False)


def test_undo_has_a_depth(state, monkeypatch):
    monkeypatch.setattr(history, "UNDO_DEPTH", 3)
    for card in range(6):
        state.tick([card])
        state.wait()
    for _ in range(6):
        state.travel(True)
    assert state.wait().ticks == [2]


def test_a_reload_finds_its_upload(new_state, folder, upload):
    state, reloaded = new_state(upload(folder / "a.nrrd")), new_state()
    state.tick([3])
    sight, memento = seen(state.wait()), state.memento()
    state.close()
    gc.collect()
    reloaded.recall(memento)
    assert seen(reloaded.wait()) == sight


@pytest.fixture
def expired(new_state, folder, upload):
    """The memento of a cropped upload that is gone, and what its user saw."""
    state = new_state(upload(folder / "a.nrrd"))
    STEPS[10](state)
    state.tick([3])
    kept = seen(state.wait()), state.memento()
    state.open(Source(scan=vs.Scan(scenes.picture())))
    state.wait()
    gc.collect()
    return kept


def test_an_expired_uploads_work_comes_back_with_the_file_and_only_once(
    new_state, folder, upload, expired, hold
):
    state, gate = new_state(), hold("decompose")
    state.open(Source(scan=vs.Scan(scenes.picture())))  # as a page begins
    gate.wait()
    state.recall(expired[1])
    gate.open()
    assert state.wait().scan.ndim == 2 and "Upload it again" in state.error
    state.open(upload(folder / "a.nrrd"))
    assert seen(state.wait()) == expired[0]
    state.open(upload(folder / "a.nrrd"))
    assert not state.wait().ticks and state.work.scan.shape == (40, 48, 56)


def test_an_expired_uploads_work_is_not_applied_to_another_scan(new_state, folder, upload, expired):
    state = new_state()
    state.recall(expired[1])
    state.open(upload(folder / "b.nrrd"))
    assert not state.wait().ticks and state.work.scan.shape == (40, 48, 56)


def test_a_recalled_recipe_does_not_leak_onto_a_later_open(new_state, folder):
    state = new_state(Source(served="a.nrrd"), folder)
    state.tick([3])
    state.wait()
    state.recall(state.memento())
    assert state.wait().ticks == [3]
    state.open(Source(served="a.nrrd"))
    assert state.wait().ticks == []


def test_a_page_whose_file_has_gone_shows_its_first_scan(new_state, folder, hold):
    memento = new_state(Source(served="a.nrrd"), folder).memento()
    (folder / "a.nrrd").unlink()
    state, gate = new_state(served=folder), hold("decompose")
    state.open(Source(scan=vs.Scan(scenes.picture())))
    gate.wait()
    state.recall(memento)
    gate.open()
    assert state.newest().scan.ndim == 2 and "does not exist" in state.error


def test_a_memento_of_another_server_or_a_damaged_one_changes_nothing(new_state, folder, tmp_path):
    memento = new_state(Source(served="a.nrrd"), folder).memento()
    (namesake := tmp_path / "other" / folder.name).mkdir(parents=True)
    fields = json.loads(memento)
    damaged = ["", "[]", "{", None, *(json.dumps(fields | {"served": value}) for value in (5, None))]
    for served, texts in (namesake, [memento]), (None, [memento]), (folder, damaged):
        state = new_state(scenes.picture(), served)
        before = state.work
        for text in texts:
            state.recall(text)
            assert state.wait() is before and not state.error
    state.recall(json.dumps(fields | {"recipe_json": "{}"}))
    assert state.wait() is before and "not a voxsift recipe" in state.error
