"""Changes in the background: their order, their failures, and what they keep."""

import numpy as np
import pytest

import voxsift as vs
from fixtures import scenes
from voxsift.samples import PLATE, STONE, VESSEL, synthetic
from voxsift_dashboard.state.sources import Source


def published(state):
    works = []
    state.param.watch(lambda event: works.append(event.new), "work")
    return works


@pytest.fixture
def grey(new_state):
    state = new_state(scenes.picture())
    state.use_mode(vs.GreySettings)
    state.wait()
    return state


def test_a_newer_setting_supersedes_one_that_has_its_result_in_hand(state, hold):
    works, gate = published(state), hold("decompose")
    state.configure(clusters=3, seed=7)
    gate.wait()
    for clusters in 4, 5, 6:
        state.configure(clusters=clusters)
    gate.open()
    state.wait()
    assert [(len(work.analysis), work.analysis.settings.seed) for work in works] == [(6, 7)]
    assert np.array_equal(works[0].analysis.labels, vs.decompose(scenes.volume(), clusters=6, seed=7).labels)
    state.travel(True)
    assert len(state.wait().analysis) == 10 and state.can_travel == (False, True)


def test_a_newer_scan_supersedes_the_one_that_is_opening(state, hold):
    works, gate = published(state), hold("decompose")
    state.open(Source(scan=vs.Scan(scenes.volume(1))))
    gate.wait()
    state.tick([1])
    state.open(Source(scan=vs.Scan(scenes.picture())))
    gate.open()
    state.wait()
    assert [(work.scan.shape, work.ticks) for work in works] == [((64, 80), [])]
    assert state.crosshair == (32, 40)


def test_changes_of_different_controls_all_happen_in_order(state, gate):
    state.edit("slow", gate.pass_through)
    state.configure(clusters=4)
    state.travel(True)
    state.configure(seed=3)
    state.tick([2])
    gate.open()
    work = state.wait()
    assert (len(work.analysis), work.analysis.settings.seed, work.ticks) == (10, 3, [2])


def test_a_view_gets_only_its_newest_request(new_state, loop):
    state, shown = new_state(dispatch=loop.put), []
    state.later("view", lambda: "old", shown.append)
    stale = loop.get()
    state.later("view", lambda: "new", shown.append)
    stale()
    loop.until(lambda: shown)
    assert shown == ["new"]


def test_views_see_nothing_until_their_loop_turns_and_then_only_the_newest(new_state, loop):
    state = new_state(scenes.volume(), dispatch=loop.put)
    works = published(state)
    for card in 1, 2:
        state.tick([card])
        state.wait()
    assert state.work is None
    loop.drain()
    assert [work.ticks for work in works] == [[2]]
    assert state.progress is None


def test_cancelling_keeps_the_work_and_forgets_the_setting(state, hold):
    before, gate = state.work, hold("decompose")
    state.configure(clusters=3)
    gate.wait()
    state.cancel()
    gate.open()
    assert state.wait() is before and not state.error
    state.configure(seed=1)
    assert len(state.wait().analysis) == 10


@pytest.mark.parametrize(
    "fail",
    [
        lambda state: state.configure(clusters=1000),
        lambda state: state.configure(connectivity=8),
        lambda state: state.configure(attributes=["colour"]),
        lambda state: state.tick([10]),
        lambda state: state.tick([-1]),
        lambda state: state.choose(rule="none"),
        lambda state: state.set_part("lasso", lambda: vs.Range("colour", 1, 2)),
        lambda state: state.annotate("recoloured", 1, "red;}"),
        lambda state: state.edit("crop", lambda work: work.on(work.scan.crop([(0, 99)] * 3))),
        lambda state: state.open(Source(sample="none")),
        lambda state: state.open(Source(served="scan.nii")),
    ],
)
def test_a_failure_leaves_the_work_and_gives_a_sentence(state, fail):
    state.tick([2])
    before = state.wait()
    fail(state)
    with pytest.raises(vs.InputError) as failure:
        state.wait()
    assert state.work is before and state.can_travel == (True, False)
    assert state.error == str(failure.value) and "\n" not in state.error
    state.configure(clusters=4)
    assert len(state.wait().analysis) == 4 and not state.error


def test_a_refused_setting_does_not_spoil_the_next(state, gate):
    state.configure(clusters=1000)
    state.edit("slow", gate.pass_through)
    gate.wait()
    state.configure(seed=1)
    gate.open()
    assert state.wait().analysis.settings.seed == 1


@pytest.mark.parametrize("error, words", [(MemoryError, "out of memory"), (KeyError, "server's log")])
def test_an_unexpected_failure_tells_the_page_no_details(state, error, words):
    def fail(_):
        raise error("/a/private/path")

    before = state.work
    state.edit("fail", fail)
    assert state.newest() is before
    assert words in state.error and "private" not in state.error


def test_a_broken_view_does_not_stop_later_changes(state, caplog):
    watcher = state.param.watch(lambda _: 1 / 0, "work")
    state.tick([1])
    state.wait()
    state.param.unwatch(watcher)
    state.tick([2])
    assert state.wait().ticks == [2] and "ZeroDivisionError" in caplog.text


def test_a_change_before_any_scan_asks_for_one(new_state):
    state = new_state()
    state.tick([1])
    with pytest.raises(vs.InputError, match="Open a scan"):
        state.wait()


def test_new_clusters_keep_the_brushes_and_drop_what_names_the_old_ones(state):
    brush = vs.Range("volume", 30, 900)
    about = vs.Clusters((9,)) & ~vs.Clusters((8,)) & vs.Membership(0.5, (9,)) & vs.Atypical((0.9,) * 10)
    state.edit("select", lambda work: work.selecting(brush & about))
    state.annotate("names", 9, "stones")
    state.configure(clusters=3)
    work = state.wait()
    assert work.result.criterion == brush and not work.names


def test_removing_the_background_resets_alpha_to_that_modes_default(grey):
    def alpha(**changes):
        grey.configure(**changes)
        return grey.wait().analysis.settings.alpha

    assert alpha(alpha=0.3) == alpha(method="fcm") == alpha(remove_background=False) == 0.3
    assert alpha(remove_background=True) == vs.GreySettings.SPECK_ALPHA
    assert alpha(alpha=0.1) == alpha(background_size=30) == 0.1
    assert alpha(remove_background=False) == vs.GreySettings().alpha
    assert alpha(remove_background=True, alpha=0.4) == 0.4


def test_an_alpha_for_each_group_does_not_block_another_number_of_groups(grey):
    grey.configure(alpha=[0.1, 0.3])
    grey.configure(clusters=2, seed=1)
    assert grey.wait().analysis.settings.alpha == [0.1, 0.3]
    grey.configure(clusters=3)
    assert len(grey.wait().analysis) == 3
    grey.configure(alpha=[0.1, 0.2, 0.3])
    grey.configure(clusters=None)
    assert len(grey.wait().analysis) == 2


def test_moving_alpha_keeps_the_ticks_and_fits_nothing(grey):
    grey.tick([0, 5])
    model = grey.wait().analysis.model
    grey.configure(alpha=0.05)
    work, expected = grey.wait(), vs.subsegment(scenes.picture(), alpha=0.05)
    assert work.analysis.model is model and work.ticks == [0, 5]
    assert np.array_equal(work.result.mask, np.isin(expected.subgroups, [0, 5]))


def test_grey_groups_refuse_a_split_and_an_unknown_card(grey):
    for change in lambda work: work.splitting(0, 2), lambda work: work.ticking([6]):
        grey.edit("change", change)
        with pytest.raises(vs.InputError):
            grey.wait()


def test_a_pick_lasts_as_long_as_its_tree(new_state, loop):
    state = new_state(scenes.volume(), dispatch=loop.put)
    loop.drain()
    state.pick_at(scenes.STONES[0])
    loop.until(lambda: state.pick)
    assert state.pick.nodes[state.work.analysis.item_map[scenes.STONES[0]]]
    for change, stays in ({"clusters": 4}, True), ({"dark": True}, False):
        state.configure(**change)
        state.wait()
        loop.drain()
        assert bool(state.pick) == stays


def test_a_file_of_several_images_asks_which(state, new_state, tmp_path):
    import nibabel

    volumes = [scenes.volume(seed) for seed in range(3)]
    nibabel.save(nibabel.Nifti1Image(np.stack(volumes).T, np.eye(4)), tmp_path / "times.nii")
    state = new_state(scenes.picture(), tmp_path)
    before = state.work
    state.open(Source(served="times.nii"))
    with pytest.raises(vs.ChoiceNeeded):
        state.wait()
    source, choices = state.question
    assert state.work is before and len(choices["time"]) == 3
    state.open(Source(served=source.served, reading={"time": 2}))
    assert np.array_equal(state.wait().scan.data, volumes[2])
    assert state.question is None and not state.error
    reloaded = new_state(served=tmp_path)
    reloaded.recall(state.memento())
    assert np.array_equal(reloaded.wait().scan.data, volumes[2])


def test_the_volume_opens_with_its_stones_plates_and_vessel_tree_ticked(new_state):
    work, truth = new_state(Source(sample="volume")).work, synthetic("volume")[1]
    assert len(work.ticks) == 3
    for label in STONE, PLATE, VESSEL:
        assert work.result.mask[truth == label].mean() > 0.9
    assert (truth[work.result.mask] > 0).mean() > 0.9


@pytest.mark.parametrize("name, least", [("page", 0.8), ("mammogram", 0.6)])
def test_the_pictures_open_with_their_subject_selected(new_state, name, least):
    mask, truth = new_state(Source(sample=name)).work.result.mask, synthetic(name)[1]
    wanted = truth == 0 if name == "page" else truth
    assert 2 * (mask & wanted).sum() / (mask.sum() + wanted.sum()) > least
