import csv
import os
import signal
import socket
import sys

import numpy as np
import pytest

import voxsift as vs
from fixtures import scenes
from voxsift import study


def write(path, seed, step=1.0):
    vs.save(vs.Scan(scenes.volume(seed), (step,) * 3), path, force=True)
    return path


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture(scope="module")
def parts():
    return vs.decompose(vs.Scan(scenes.volume(), (1, 1, 1)), clusters=6)


@pytest.fixture
def recipe(parts):
    return parts.select(parts.similar(scenes.STONES[2]), min_volume=100).recipe


@pytest.fixture
def files(tmp_path):
    return [write(tmp_path / "in" / f"s{seed}.nii.gz", seed) for seed in range(3)]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_each_scan_gets_its_result_and_the_study_one_table(recipe, files, out):
    heard = []
    outcomes = study.apply(recipe, files, out, mesh="stl", progress=lambda _, share: heard.append(share))
    assert [(outcome.name, outcome.objects) for outcome in outcomes] == [("s0", 5), ("s1", 5), ("s2", 5)]
    assert heard == sorted(heard) and heard[-1] > 0.5
    for file, outcome in zip(files, outcomes, strict=True):
        expected, folder = recipe.apply(file), out / outcome.name
        np.testing.assert_array_equal(vs.load(folder / "filtered.nii.gz").data, expected.image)
        np.testing.assert_array_equal(vs.load(folder / "labels.nii.gz").data, expected.objects.labels)
        own = [row for row in rows(out / "objects.csv") if row.pop("scan") == outcome.name]
        assert own == rows(folder / "objects.csv")
        assert [float(row["x_mm"]) for row in own] == expected.objects.table["x_mm"].tolist()
        assert (folder / "surface.stl").stat().st_size > 1000


def test_a_recipe_without_a_selection_gives_every_cluster(parts, files, out):
    recipe = vs.Recipe(parts.select(vs.AllOf()).recipe.steps, {2: "=stones()"})
    study.apply(recipe, files[:2], out)
    expected = recipe.apply(files[1]).analysis
    for cluster in range(6):
        np.testing.assert_array_equal(
            vs.load(out / f"s1/cluster_0{cluster}.nii.gz").data, expected.image(cluster)
        )
    clusters = rows(out / "clusters.csv")
    assert [(row["scan"], row["cluster"]) for row in clusters] == [
        (s, c) for s in ("s0", "s1") for c in "012345"
    ]
    assert clusters[2]["name"] == "'=stones()" and clusters[0]["prototype_volume"] == ""
    objects = [row for row in rows(out / "objects.csv") if (row["scan"], row["cluster"]) == ("s1", "2")]
    assert len(objects) == len(expected.select(2).objects) > 0


def test_bad_files_are_reported_and_the_rest_finish(recipe, files, out):
    files[0].write_bytes(files[0].read_bytes()[:900])
    write(files[1], 1, step=0.001)
    outcomes = study.apply(recipe, [*files, files[0].with_name("none.nrrd")], out)
    assert statuses(outcomes) == ["failed", "failed", "done", "failed"]
    assert "truncated" in outcomes[0].error and "units" in outcomes[1].error
    assert {row["scan"] for row in rows(out / "objects.csv")} == {"s2"}
    assert [row["status"] for row in rows(out / "scans.csv")] == ["failed", "failed", "failed", "done"]
    assert [path.name for path in out.iterdir() if path.is_dir()] == ["s2"]
    write(files[0], 0)
    assert statuses(study.apply(recipe, files[::2], out)) == ["done", "skipped"]


def test_if_every_file_fails_nothing_is_written(recipe, out):
    assert statuses(study.apply(recipe, [out.with_name("none.nii")], out / "deep")) == ["failed"]
    assert not out.exists()


def test_a_rerun_touches_nothing_even_after_a_move(recipe, files, out, tmp_path):
    study.apply(recipe, files, out)
    out = out.rename(tmp_path / "moved")
    before = snapshot(out)
    files[0].touch()
    assert statuses(study.apply(recipe, [*files, out, files[0]], out)) == ["skipped"] * 3
    assert statuses(study.apply(recipe, files[:1], out)) == ["skipped"]
    assert snapshot(out) == before
    assert statuses(study.apply(recipe, files[:1], out, force=True)) == ["done"]


def test_a_rerun_writes_what_is_missing_and_keeps_what_was_edited(recipe, files, out):
    study.apply(recipe, files, out)
    (out / "s0/labels.nii.gz").unlink()
    (out / "s0/mask.nii.gz").write_text("corrected")
    assert statuses(study.apply(recipe, files, out)) == ["done", "skipped", "skipped"]
    assert (out / "s0/labels.nii.gz").exists() and (out / "s0/mask.nii.gz").read_text() == "corrected"
    (out / "objects.csv").write_text("annotated")
    with pytest.raises(vs.InputError, match=r"objects\.csv exists"):
        study.apply(recipe, files, out)


def test_a_changed_input_is_not_done(recipe, out, tmp_path):
    header = write(tmp_path / "a.mhd", 0)
    study.apply(recipe, [header], out)
    stamp, before = header.stat(), snapshot(out / "a")
    os.utime(write(header, 1), ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert "has changed" in study.apply(recipe, [header], out)[0].error
    assert snapshot(out / "a") == before and not rows(out / "objects.csv")
    assert statuses(study.apply(recipe, [header], out, force=True)) == ["done"]
    np.testing.assert_array_equal(vs.load(out / "a/filtered.nii.gz").data, recipe.apply(header).image)


def test_another_recipes_results_are_not_done(parts, recipe, files, out):
    study.apply(parts.select(vs.AllOf()).recipe, files[:2], out)
    before = snapshot(out)
    with pytest.raises(vs.InputError, match="another recipe"):
        study.apply(recipe, files, out)
    assert snapshot(out) == before
    study.apply(recipe, files[:1], out, force=True)
    assert not [*out.glob("s0/cluster*"), *out.glob("clusters.csv")]
    assert [row["status"] for row in rows(out / "scans.csv")] == ["done", "outdated"]
    assert {row["scan"] for row in rows(out / "objects.csv")} == {"s0"}
    for options in {"format": "nrrd"}, {"spacing": 1.1}:
        with pytest.raises(vs.InputError, match="other options"):
            study.apply(recipe, files[:1], out, **options)


def test_inputs_with_one_name_stay_apart_in_every_run(recipe, out, tmp_path):
    names = "a/ct.nii.gz", "b/ct.nii.gz", "b/CT.nrrd", "c/ct.nii.gz", "=sum(1).nrrd"
    files = [write(tmp_path / name, seed) for seed, name in enumerate(names)]
    first = study.apply(recipe, files[:1], out) + study.apply(recipe, files[1:], out)
    assert [outcome.name for outcome in first] == ["ct", "b_ct_nii_gz", "CT_nrrd", "c_ct", "=sum(1)"]
    again = study.apply(recipe, files[::-1], out)[::-1]
    assert [(outcome.name, "skipped") for outcome in first] == [(o.name, o.status) for o in again]
    for file, outcome in zip(files, first, strict=True):
        np.testing.assert_array_equal(
            vs.load(out / outcome.name / "mask.nii.gz").data, recipe.apply(file).mask
        )
    assert len(rows(out / "objects.csv")) == 25 and rows(out / "objects.csv")[0]["scan"] == "'=sum(1)"


def test_a_folder_that_is_not_the_studys_is_left_alone(recipe, files, out):
    (out / "s0").mkdir(parents=True)
    (out / "s0/mask.nii.gz").write_text("mine")
    assert study.apply(recipe, files[:1], out, force=True)[0].name == "in_s0"
    assert (out / "s0/mask.nii.gz").read_text() == "mine"


def test_one_scan_given_twice_is_pointed_out(recipe, files, out):
    study.apply(recipe, [files[0], write(files[1], 0)], out)
    assert rows(out / "scans.csv")[1]["notes"] == "It has the same voxels as s0."


def test_no_patient_detail_is_written(recipe, out, tmp_path):
    import nibabel

    image = nibabel.Nifti1Image(scenes.volume().T, np.eye(4))
    image.header["descrip"] = "Doe^Jane"
    (folder := tmp_path / "Doe").mkdir()
    nibabel.save(image, folder / "ct.nii")
    assert (
        statuses(study.apply(recipe, [folder / "ct.nii", folder / "no.nii"], out, format="nii"))[0] == "done"
    )
    assert not [path for path, (_, content) in snapshot(out).items() if b"Doe" in content]


def test_an_interrupted_study_resumes(recipe, files, out):
    def cancel(stage, share):
        if share and "Writing" in stage:
            raise vs.Cancelled

    with pytest.raises(vs.Cancelled), vs.reporting(cancel):
        study.apply(recipe, files, out)
    assert [path.name for path in out.iterdir() if path.is_dir()] == ["s0"]
    assert len(rows(out / "objects.csv")) == 5
    assert statuses(study.apply(recipe, files, out)) == ["skipped", "done", "done"]


def test_dask_finishes_although_a_worker_is_killed(recipe, out, tmp_path):
    distributed = pytest.importorskip("distributed")
    files = [write(tmp_path / f"s{seed}.nrrd", seed) for seed in range(12)] + [tmp_path / "none.nrrd"]
    study.apply(recipe, files, tmp_path / "serial")
    killed = []

    def kill_a_busy_worker(*_):
        busy = [worker for worker, tasks in client.processing().items() if tasks]
        if busy and not killed and any(out.glob("*/mask.nii.gz")):
            killed.append(pids[busy[0]])
            os.kill(killed[0], signal.SIGKILL)

    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "dask")}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        pids = client.run(os.getpid)
        outcomes = study.apply(
            recipe, files, out, scheduler=cluster.scheduler_address, progress=kill_a_busy_worker
        )
        assert statuses(study.apply(recipe, files[:2], out, scheduler=client)) == ["skipped"] * 2
    assert killed
    assert [outcome.objects for outcome in outcomes] == [5] * 12 + [None]
    assert (out / "objects.csv").read_bytes() == (tmp_path / "serial/objects.csv").read_bytes()
    assert not list(out.rglob(".voxsift-*"))


def test_a_scheduler_that_does_not_answer_is_one_line(recipe, files, out, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(study.scheduling, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        for wrong in address, address.replace("tcp", "tpc"), "":
            with pytest.raises(vs.InputError, match="No Dask scheduler answers"):
                study.apply(recipe, files, out, scheduler=wrong)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(vs.InputError, match=r"voxsift\[dask\]"):
            study.apply(recipe, files, out, scheduler=address)
    assert not out.exists()
