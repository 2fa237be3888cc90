"""Sharing, independence and memory."""

import gc
import threading
import weakref
from collections import Counter
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import voxsift as vs
from fixtures import scenes
from voxsift_dashboard.state import sources
from voxsift_dashboard.state.pictures import slice_picture
from voxsift_dashboard.state.sources import Source


@pytest.fixture
def calls(monkeypatch):
    """How often files are read and trees are built."""
    calls = []
    for name in "load", "max_tree":
        function = getattr(vs, name)
        monkeypatch.setattr(vs, name, lambda *a, f=function, **k: calls.append(f.__name__) or f(*a, **k))
    return calls


def collect():
    for thread in threading.enumerate():
        if thread.name == "voxsift-job":
            thread.join()
    gc.collect()


def test_ten_users_at_once_get_their_own_results_from_one_tree_a_scan(new_state, folder, calls):
    states = [new_state(served=folder) for _ in range(10)]
    for user, state in enumerate(states):
        state.open(Source(served="ab"[user % 2] + ".nrrd"))
        state.configure(clusters=3 + user, seed=user)
        state.tick([1 + user])
    works = [state.wait() for state in states]
    assert Counter(calls) == {"load": 2, "max_tree": 2}
    assert len({id(work.analysis.tree) for work in works}) == len({id(work.original) for work in works}) == 2
    for user, work in enumerate(works):
        parts = vs.decompose(vs.Scan(scenes.volume(user % 2), (2, 1, 1)), clusters=3 + user, seed=user)
        assert np.array_equal(work.result.image, parts.image(1 + user))


def test_uploads_and_reloads_of_one_scan_share_its_voxels_and_tree(new_state, folder, upload):
    first, second, reloaded = (
        new_state(upload(folder / "a.nrrd")),
        new_state(upload(folder / "a.nrrd")),
        new_state(),
    )
    second.configure(connectivity=6)
    reloaded.recall(first.memento())
    for state in second, reloaded:
        assert state.wait().analysis.tree is first.work.analysis.tree
        assert state.work.original is first.work.original


@pytest.mark.parametrize("held", ["max_tree", "decompose"])
def test_a_long_job_holds_up_no_slice_and_no_other_user(new_state, folder, hold, loop, held):
    busy = new_state(Source(served="a.nrrd"), folder)
    gate = hold(held)
    busy.configure(dark=True)
    gate.wait()
    other = new_state(Source(served="a.nrrd"), folder, dispatch=loop.put)
    other.configure(clusters=4)
    other.tick([2])
    other.wait()
    loop.drain()
    other.pick_at(scenes.STONES[0])
    loop.until(lambda: other.pick)
    for state in busy, other:
        picture = slice_picture(state.work, "original", (0, 255), None, lambda volume: volume[10])
        assert np.array_equal(picture, scenes.volume()[10])
    assert other.work.ticks == [2] and not busy.work.analysis.settings.dark
    gate.open()
    assert busy.wait().analysis.settings.dark


def test_users_who_wait_for_one_tree_can_each_cancel(new_state, folder, hold):
    builder, leaver, stayer = (new_state(served=folder) for _ in range(3))
    gate = hold("max_tree")
    builder.open(Source(served="a.nrrd"))
    gate.wait()
    for state in leaver, stayer:
        state.open(Source(served="a.nrrd"))
    leaver.cancel()
    with pytest.raises(vs.InputError, match="Open a scan"):
        leaver.wait()
    builder.close()
    gate.open()
    assert np.array_equal(stayer.wait().scan.data, scenes.volume())


def test_memory_levels_off_over_200_changes_and_20_loads(new_state, tmp_path):
    for load in range(20):
        np.save(tmp_path / f"{load}.npy", np.tile(scenes.volume(load), (2, 2, 2)))
    state, trees, analyses, used = new_state(served=tmp_path), [], [], []
    for load in range(20):
        state.open(Source(served=f"{load}.npy"))
        for change in range(10):
            state.configure(clusters=3 + change) if change % 2 else state.tick([change // 4])
            analyses.append(weakref.ref(state.wait().analysis))
            assert state.work.result.mask.shape == (80, 96, 112)
        trees.append(weakref.ref(state.work.analysis.tree))
        # Without a collection: a server cannot wait for one to free a volume.
        assert sum(tree() is not None for tree in trees) == 1
        assert len({id(analysis()) for analysis in analyses if analysis() is not None}) == 1
        used.append(psutil.Process().memory_info().rss)
    # A load holds over 10 MB, so keeping the last ten would add over 100.
    assert min(used[-3:]) - max(used[7:10]) < 20e6


def test_closing_frees_the_tree_with_its_last_user(new_state, folder):
    first, second = (new_state(Source(served="a.nrrd"), folder) for _ in range(2))
    held = weakref.ref(first.work.analysis.tree), weakref.ref(first.work.scan)
    for state, is_freed in (first, False), (second, True):
        state.close()
        collect()
        assert [each() is None for each in held] == [is_freed] * 2


def test_a_closed_tabs_upload_goes_after_its_grace_period(new_state, folder, upload, monkeypatch):
    state, before = new_state(upload(folder / "a.nrrd")), set(threading.enumerate())
    path = state.work.source.upload.path
    monkeypatch.setattr(sources, "UPLOAD_GRACE", 1234)
    state.close()
    collect()
    (timer,) = set(threading.enumerate()) - before
    assert path.exists() and timer.interval == 1234
    timer.cancel()
    timer.join()
    del timer
    assert not path.parent.parent.exists()


@pytest.mark.parametrize("opens", [True, False])
def test_a_closed_state_gets_nothing_back_from_a_running_job(
    new_state, folder, monkeypatch, gate, loop, opens
):
    state, shown = new_state(Source(served="a.nrrd"), folder, dispatch=loop.put), []
    tree, report = weakref.ref(state.wait().analysis.tree), vs.report
    # Hold the job after its last chance to notice that it was cancelled.
    monkeypatch.setattr(vs, "report", lambda *stage: gate.pass_through(report(*stage)))
    state.later("view", lambda: 1, shown.append)
    state.open(Source(served="a.nrrd")) if opens else state.tick([1])
    gate.wait()
    state.close()
    gate.open()
    state.open(Source(served="a.nrrd"))
    collect()
    loop.drain()
    assert state.work is None and tree() is None and not shown
    with pytest.raises(vs.InputError, match="Open a scan"):
        state.wait()


@pytest.mark.parametrize(
    "job",
    [
        lambda state: state.open(Source(served="b.nrrd")),
        lambda state: state.configure(dark=True),
        lambda state: state.use_mode(vs.GreySettings),
    ],
)
def test_a_job_that_would_not_fit_is_refused_with_the_figure(new_state, folder, monkeypatch, job):
    state = new_state(Source(served="a.nrrd"), folder)
    before = state.work
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    job(state)
    with pytest.raises(vs.InputError, match=r"needs about [\d.]+ [MG]B of memory"):
        state.wait()
    assert state.work is before and "needs about" in state.error


def test_a_plot_that_is_no_longer_shown_is_freed():
    from voxsift_dashboard.state.distributions import Bins
    from voxsift_dashboard.views import charts

    bins = Bins(np.arange(4.0), log=False)
    figure = weakref.ref(charts.histogram(bins, np.ones((3, 1)), ["#ff0000"], ("x", "y"), log=False))
    collect()
    assert figure() is None
