import csv
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import voxsift as vs
from fixtures import scenes
from voxsift import parallel
from voxsift.cli import main
from voxsift.cli.terminal import Terminal

VOXSIFT = [sys.executable, "-m", "voxsift"]


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vs.save(vs.Scan(scenes.volume(), (1.5, 1, 1), origin=(3, -4, 5), axes=np.eye(3)[::-1]), "v.nii.gz")
    vs.save(scenes.picture(), "p.png")
    return vs.load("v.nii.gz")


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return run


def assert_holds(path, expected):
    np.testing.assert_array_equal(vs.load(path).data, expected)


def listing(folder):
    return sorted(path.name for path in Path(folder).iterdir() if path.name != ".voxsift.json")


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def test_info(run):
    facts = json.loads(run("info v.nii.gz --json").out)
    assert (facts["shape"], facts["spacing_mm"], facts["towards"]) == (
        [40, 48, 56],
        [1.5, 1, 1],
        ["S", "A", "R"],
    )
    assert "10, 80" in run("info p.png --crop 5:15,:").out
    assert "0.1, 0.1" in run("info sample:mammogram --spacing 0.1").out
    scenes.volume(gain=16).tofile("bare")
    assert "uint16" in run("info bare --shape 40,48,56 --dtype uint16").out


def test_decompose_writes_every_cluster(run, scan):
    output = run("decompose v.nii.gz -o out --clusters 6")
    parts = vs.decompose(scan, clusters=6)
    images = [f"cluster_0{cluster}.nii.gz" for cluster in range(6)]
    assert listing("out") == [*images, "clusters.csv", "gallery.png", "recipe.json"]
    for cluster, row in enumerate(rows("out/clusters.csv")):
        assert_holds(f"out/{images[cluster]}", parts.image(cluster))
        assert row["description"] == parts.describe(cluster) and row["description"] in output.out
    np.testing.assert_allclose(vs.load("out/cluster_02.nii.gz").affine, scan.affine)
    sheet = np.array(Image.open("out/gallery.png")).reshape(-1, 3)
    assert all((sheet == list(bytes.fromhex(colour[1:]))).all(axis=1).any() for colour in vs.colours(parts))
    assert not output.err
    run("apply out/recipe.json v.nii.gz -o study")
    assert_holds("study/v/cluster_02.nii.gz", parts.image(2))


@pytest.mark.parametrize(
    ("options", "select"),
    [
        ("--keep 2,3 --keep 4 --rule direct", lambda p: p.select([2, 3, 4], rule="direct")),
        (
            "--drop 0,1 --range volume=:900",
            lambda p: p.select(~vs.Clusters([0, 1]) & vs.Range("volume", None, 900)),
        ),
        ("--keep 0,1 --invert", lambda p: p.select(~vs.Clusters([0, 1]))),
        ("--split 2:3 --split 1 --keep 6,8", lambda p: p.split(2, 3).split(1).select([6, 8])),
        (
            "--drop 0 --range elongation=20: --range flatness=10: --join any",
            lambda p: p.select(~vs.Clusters([0]) & (vs.Range("elongation", 20) | vs.Range("flatness", 10))),
        ),
        (
            "--near volume=500,elongation=2 --radius 0.8 --log --scale volume=2",
            lambda p: p.select(vs.Near({"volume": 500, "elongation": 2}, 0.8, scale={"volume": 2}, log=True)),
        ),
        (
            "--far flatness=1 --metric mahalanobis",
            lambda p: p.select(~vs.Near({"flatness": 1}, 1, "mahalanobis")),
        ),
        (
            "--polygon volume:level=99:0,999:0,500:300",
            lambda p: p.select(vs.Polygon("volume", "level", ((99, 0), (999, 0), (500, 300)))),
        ),
        ("--keep 2 --membership 0.2", lambda p: p.select(vs.Membership(0.2, (2,)))),
        ("--atypical 0.3 --typical 0.05", lambda p: p.select(vs.Atypical(0.3) & ~vs.Atypical(0.05))),
        ("--similar 10,10,12 --largest 3", lambda p: p.select(p.similar((10, 10, 12)), largest=3)),
        ("--structure 10,10,12 --step -1", lambda p: p.select(vs.Structure((10, 10, 12), -1))),
        (
            "--threshold 99 --keep-at 10,10,12",
            lambda p: p.select(vs.AllOf(), threshold=99, keep_at=[(10, 10, 12)]),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_selection_is_the_librarys(run, scan, options, select):
    run(f"decompose v.nii.gz -o out --clusters 6 --format nrrd {options}")
    expected = select(vs.decompose(scan, clusters=6))
    assert expected.mask.any()
    assert_holds("out/filtered.nrrd", expected.image)
    assert_holds("out/mask.nrrd", expected.mask)
    assert_holds("out/labels.nrrd", expected.objects.labels)
    assert len(rows("out/objects.csv")) == len(expected.objects)
    np.testing.assert_array_equal(vs.Recipe.load("out/recipe.json").apply("v.nii.gz").image, expected.image)


def test_settings_reach_the_engine(run, scan, set_threads):
    run("decompose v.nii.gz -o out --preset paper --clusters 3 --method fcm --m 1.5 --dark --threads 1")
    expected = vs.decompose(scan, preset="paper", clusters=3, method="fcm", m=1.5, dark=True)
    assert vs.Recipe.load("out/recipe.json").steps[0].model == expected.model
    assert parallel.threads() == 1


@pytest.mark.parametrize(
    ("command", "classes"),
    [("decompose", [vs.ComponentSettings, vs.SelectionSettings]), ("subsegment", [vs.GreySettings])],
)
def test_every_setting_is_an_option(capsys, command, classes):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    text = "".join(capsys.readouterr().out.split())
    for settings in classes:
        for name in settings.names():
            assert f"--{name.replace('_', '-')}" in text and "".join(settings.param[name].doc.split()) in text


def test_subsegment(run):
    run("subsegment p.png -o out --alpha 0.1,0.05 --roi 2:,: --side bright --format png")
    parts = vs.subsegment(scenes.picture(), alpha=[0.1, 0.05], roi=[(2, 64), (0, 80)])
    assert parts.dark.any() and parts.bright.any()
    assert_holds("out/groups.png", np.where(parts.labels < 0, 255, parts.labels.astype(int)))
    assert_holds("out/subgroups.png", parts.subgroups.astype(np.uint8))
    assert_holds("out/typicality.tif", parts.typicality.astype(np.float32))
    for name, mask in ("atypical", parts.atypical), ("atypical_dark", parts.dark), ("mask", parts.bright):
        assert_holds(f"out/{name}.png", mask)
    assert sum(int(row["voxels"]) for row in rows("out/clusters.csv")) == 62 * 80
    run("apply out/recipe.json p.png -o study")
    assert_holds("study/p/atypical_bright.nii.gz", parts.bright)


@pytest.mark.parametrize("rule", vs.RULES)
def test_filter_is_the_trees(run, scan, rule):
    run(f"filter v.nii.gz -o f.nrrd --range volume=300: --range level=160: --join any --rule {rule} --k 5")
    tree = vs.max_tree(scan)
    passes = (tree.attribute("volume") >= 300) | (tree.attribute("level") >= 160)
    assert_holds("f.nrrd", tree.filter(passes, rule=rule, k=5))


def test_passes_chain_into_one_recipe_with_the_reading_choices(run):
    np.save("t.npy", np.stack([scenes.volume(1), scenes.volume(2)]))
    run("filter t.npy -o one --range volume=30: --time 1 --spacing 0.5 --crop 1:,:,:50")
    run("decompose t.npy -o two --after one/recipe.json --clusters 3 --keep 1 --mesh ply --smooth")
    assert_holds("two/filtered.nii.gz", vs.decompose(vs.load("one/filtered.nii.gz"), clusters=3).image(1))
    assert Path("two/surface.ply").stat().st_size > 1000
    run("apply two/recipe.json t.npy -o study")
    assert_holds("study/t/filtered.nii.gz", vs.load("two/filtered.nii.gz").data)


def test_uqi(run):
    vs.save(scenes.picture(1), "q.png")
    assert float(run("uqi p.png q.png").out) == pytest.approx(
        vs.uqi(scenes.picture(), scenes.picture(1)), abs=1e-6
    )


def test_notes_are_shown(run):
    np.save("n.npy", np.where(np.eye(64, 80), np.nan, scenes.picture()))
    assert "64 voxels are NaN" in run("info n.npy").out
    assert "64 voxels are NaN" in run("filter n.npy -o a --range volume=5: --drop-at 0,1").err
    assert "were kept" in run("apply a/recipe.json p.png -o b").err
    assert "Nothing is selected" in run("filter p.png -o c --range volume=1e9: --mesh stl").err


def test_apply_says_what_failed_and_goes_on(run):
    run("decompose v.nii.gz -o out --keep 2")
    output = run("apply out/recipe.json p.png v.nii.gz -o study", 2)
    assert "1 done, 0 skipped, 1 failed" in output.out
    assert output.err.count("\n") == 1 and "p.png" in output.err and "2D" in output.err
    assert "1 skipped" in run("apply out/recipe.json v.nii.gz -o study").out
    assert "is an input" in run("apply out/recipe.json v.nii.gz -o out --force", 2).err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("decompose none.nii -o a/b", "does not exist"),
        ("decompose empty.nii -o a", "empty"),
        ("decompose 'two\nlines\x1b[0m.nii' -o a", "does not exist"),
        ("decompose t.npy -o a", "--time N"),
        ("decompose sample:none -o a", "no sample"),
        ("decompose '' -o a", "empty"),
        ("decompose v.nii.gz", "required: -o"),
        ("decompose v.nii.gz -o p.png", "in the way"),
        ("decompose v.nii.gz -o p.png/a", "in the way"),
        ("decompose v.nii.gz -o a --clusters 0", "clusters"),
        ("decompose v.nii.gz -o a --m nan", "finite"),
        ("decompose v.nii.gz -o a --attributes size", "no attribute"),
        ("decompose v.nii.gz -o a --keep 40", "no cluster 40"),
        ("decompose v.nii.gz -o a --similar 1,2", "not a voxel"),
        ("decompose v.nii.gz -o a --radius 2", "does nothing"),
        ("decompose v.nii.gz -o a --mesh stl", "nothing is selected"),
        ("decompose v.nii.gz -o a --format png", "2D"),
        ("decompose v.nii.gz -o a --crop 0:99,:,:", "not a region"),
        ("decompose v.nii.gz -o a --spacing 1,0,1", "positive"),
        ("decompose v.nii.gz -o a --threads 0", "threads"),
        ("decompose f.npy -o a --format png", "whole numbers"),
        ("subsegment p.png -o a --alpha high", "alpha"),
        ("subsegment p.png -o a --side left", "no side"),
        ("filter p.png -o a", "what to keep"),
        ("filter p.png -o a --range volume=9:1", "empty"),
        ("filter p.png -o a --range volume", "NAME=LOW:HIGH"),
        ("filter p.png -o a/b.nrrd --range flatness=1:", "2D image has no"),
        ("filter p.png -o a/b.jpg --range volume=2:", "can be written"),
        ("filter p.png -o p.png --range volume=2: --force", "is an input"),
        ("apply later.json v.nii.gz -o a", "later voxsift"),
        ("apply v.nii.gz v.nii.gz -o a", "not a voxsift recipe"),
        ("uqi p.png v.nii.gz", "one shape"),
        ("sift", "invalid choice"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(run, line, cause):
    Path("empty.nii").touch()
    Path("later.json").write_text('{"voxsift_recipe": 2}')
    np.save("t.npy", np.zeros((2, 5, 5, 5)))
    np.save("f.npy", scenes.picture() / 7)
    before = listing(".")
    output = run(line, 2)
    assert cause in output.err and output.err[:-1].isprintable() and not output.out
    assert listing(".") == before


def test_nothing_is_replaced_without_force_and_nothing_stale_is_left(run):
    run("decompose v.nii.gz -o out --clusters 6 --keep 2 --format nrrd")
    Path("out/mask.nii.gz").write_text("mine")
    before = {name: Path("out", name).read_bytes() for name in listing("out")}
    assert "--force" in run("decompose none.nii -o out", 2).err
    assert "no cluster" in run("decompose v.nii.gz -o out --keep 40 --force", 2).err
    assert "is an input" in run("decompose out/filtered.nrrd -o out --force", 2).err
    assert {name: Path("out", name).read_bytes() for name in listing("out")} == before
    run("decompose v.nii.gz -o out --clusters 2 --force")
    kept = ["clusters.csv", "gallery.png", "mask.nii.gz", "recipe.json"]
    assert listing("out") == ["cluster_00.nii.gz", "cluster_01.nii.gz", *kept]


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_ends_quietly_and_leaves_nothing(run, monkeypatch, request, presses):
    # A shell starts its background jobs with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    progress = Terminal.progress

    def press(terminal, stage, fraction):
        for _ in range(presses * stage.startswith("Writing")):
            signal.raise_signal(signal.SIGINT)
        progress(terminal, stage, fraction)

    monkeypatch.setattr(Terminal, "progress", press)
    assert tuple(run("decompose v.nii.gz -o out", 130)) == ("", "")
    assert listing(".") == ["p.png", "v.nii.gz"]


def test_a_terminal_gets_a_progress_bar():
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    with os.fdopen(ours, "rb", 0) as screen, os.fdopen(theirs, "wb") as stderr:
        subprocess.run([*VOXSIFT, "info", "v.nii.gz"], stderr=stderr, stdout=subprocess.DEVNULL, check=True)
        shown = screen.read(4096)
    assert b"% |" in shown and b"Reading v.nii.gz" in shown


def test_help_imports_nothing_heavy_and_prints_in_any_encoding():
    command = [sys.executable, "-X", "importtime", "-m", "voxsift", "subsegment", "--help"]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert done.returncode == 0 and "--alpha" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported.isdisjoint(
        {"pydicom", "nibabel", "pyvista", "PIL", "tqdm", "distributed", "panel", "pandas"}
    )


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out.startswith("voxsift 0.")
