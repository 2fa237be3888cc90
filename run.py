"""Set voxsift up in `.venv` with nothing but Python, then open the dashboard or run the tests.

python run.py dashboard [FILE_OR_FOLDER] [--port N] [--no-browser]
python run.py test [PYTEST_OPTIONS]
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")


def install(extras: str) -> None:
    """Install the project, unless that was done since its dependencies last changed.

    With uv on the path, that takes a third of the time.
    """
    stamp, wanted = PROGRAMS.parent / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing voxsift into .venv. This takes a few minutes, once.", flush=True)
    uv, python = shutil.which("uv"), PROGRAMS / "python"
    venv.create(PROGRAMS.parent, with_pip=not uv, symlinks=os.name != "nt")
    installer = [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install"]
    subprocess.run([*map(str, installer), "-q", "-e", f".{extras}"], cwd=ROOT, check=True)
    stamp.write_bytes(wanted)


def install_for_tests() -> None:
    """Chromium is the one on the path, Debian's for root on Debian, or else Playwright's own."""
    release = Path("/etc/os-release")
    if any(map(shutil.which, ["chromium-headless-shell", "chromium", "chromium-browser"])):
        install("[test]")
    elif release.exists() and "ID=debian" in release.read_text().split() and os.geteuid() == 0:
        command = "apt-get update -qq && apt-get install -qqy --no-install-recommends chromium-headless-shell"
        with subprocess.Popen(command, shell=True) as apt:
            install("[test]")
        if apt.returncode:
            sys.exit("Chromium could not be installed.")
    else:
        install("[test]")
        subprocess.run([PROGRAMS / "playwright", "install", "--with-deps", "chromium"], check=True)


def main() -> int | str | None:
    command, *options = sys.argv[1:] or [""]
    if command == "dashboard":
        install("")
        program = str(PROGRAMS / "voxsift-dashboard")
        if os.name != "nt":
            os.execv(program, [program, *options])  # so that signals reach the server
        return subprocess.call([program, *options])
    if command == "test":
        install_for_tests()
        if data := os.environ.get("VOXSIFT_TEST_DATA"):
            os.environ["VOXSIFT_TEST_DATA"] = str(Path(data).resolve())
        return subprocess.call([PROGRAMS / "pytest", "-n", "2", "--dist", "worksteal", *options], cwd=ROOT)
    return __doc__


if __name__ == "__main__":
    sys.exit(main())
