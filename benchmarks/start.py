"""What starting costs: importing, the command line's help, and compiling on the first run."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.rows import Line, row, timed

FIRST_GALLERY = """
import sys, voxsift
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    voxsift.gallery(voxsift.decompose(voxsift.load(sys.argv[1])))
print(len(compiled.buffer) // 2)
"""


@row
def imports(inputs: Inputs) -> Iterator[Line]:
    commands = {
        "import numba": [sys.executable, "-c", "import numba"],
        "import voxsift": [sys.executable, "-c", "import voxsift"],
        "voxsift --help": [Path(sysconfig.get_path("scripts"), "voxsift"), "--help"],
    }
    seconds = {
        name: timed(partial(subprocess.check_output, command))[0] for name, command in commands.items()
    }
    numba = seconds.pop("import numba")
    for name, ours in seconds.items():
        yield Line(f"`{name}`", "a new process", ours, "`import numba`", numba, 2, at_most=True)


@row
def first_run(inputs: Inputs) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "scan.npy"), inputs.scan("aneurism"))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "kernels"))}
        run = partial(subprocess.check_output, [sys.executable, "-c", FIRST_GALLERY, path], env=environment)
        for cache in "empty", "filled":
            seconds, compiled = timed(run, runs=1)
            job, note = f"New process to gallery, {cache} cache", f"{int(compiled)} functions compiled"
            yield Line(job, "aneurism", seconds, "a minute", 60, 1, at_most=True, note=note)
