"""Time voxsift beside its peers, check that the results agree, and print a Markdown table."""

import argparse
import os
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks import clusters, dashboard, decomposition, growth, start, trees  # noqa: F401
from benchmarks.inputs import SCANS, Inputs
from benchmarks.rows import HEADER, ROWS, Disagreement
from voxsift.parallel import threads

PACKAGES = "numba", "numpy", "pylena", "higra", "diplib", "scikit-learn", "scikit-fuzzy", "pfcm-ekm"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), help="the rows to run")
    parser.add_argument("--quick", action="store_true", help="tiny inputs: checks the suite, not the speed")
    options = parser.parse_args()
    folder = Path(os.environ.get("VOXSIFT_TEST_DATA", ""))
    if not all((folder / "scans" / name).exists() for name in SCANS.values()):
        parser.error(f"set VOXSIFT_TEST_DATA to a folder whose scans/ holds {', '.join(SCANS.values())}")

    began, disagreements = time.perf_counter(), 0
    print(HEADER, flush=True)
    for name in options.only:
        try:
            for line in ROWS[name](Inputs(folder, options.quick)):
                print(line, flush=True)
        except Disagreement as error:
            disagreements += 1
            print(f"| {name} | | | | | | | | **wrong** | {error} |", flush=True)
    print(
        f"\n{threads()} threads on {platform.machine()}, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in PACKAGES)}. "
        f"Each time is the best of up to 5 runs; a job of over 2 s runs once. "
        f"The suite took {time.perf_counter() - began:.0f} s."
    )
    if options.quick:
        print("These are the quick inputs: the targets do not apply to them.")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
