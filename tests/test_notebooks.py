"""The lessons run, and a number that one prints in bold is what the cell above it gave."""

import os
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LESSONS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
NUMBER = r"\d+(?:\.\d+)?%?"
MOVE_THE_SLIDERS = """
for slider in list(globals().values()):
    if isinstance(slider, pn.widgets.IntSlider | pn.widgets.FloatSlider):
        slider.value = slider.start
        slider.value = slider.end
    elif isinstance(slider, pn.widgets.DiscreteSlider | pn.widgets.RadioButtonGroup):
        for slider.value in slider.values:
            pass
"""

each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def test_there_are_five_lessons_and_each_leads_to_the_next():
    assert len(LESSONS) == 5
    for number, following in enumerate(LESSONS[1:]):
        assert f"]({following.name})" in LESSONS[number].read_text("utf-8")


@each_lesson
def test_a_lesson_holds_no_outputs(path):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert "widgets" not in notebook.metadata


@each_lesson
def test_a_lesson_runs_and_gives_the_numbers_that_it_states(path, tmp_path, monkeypatch):
    for name in "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR":
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(MOVE_THE_SLIDERS))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    given, checked = "", 0
    for cell in notebook.cells:
        if cell.cell_type == "code":
            assert not [output.text for output in cell.outputs if output.get("name") == "stderr"]
            given = " ".join(
                output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs
            )
            assert not re.search(r"(^| ):[A-Z]", given), (
                "A HoloViews plot shows as text outside a Panel layout."
            )
        else:
            stated = re.findall(rf"\*\*({NUMBER})\*\*", cell.source)
            assert set(stated) <= set(re.findall(NUMBER, given)), f"{cell.source}\n\nfollows\n\n{given}"
            checked += len(stated)
    assert checked
