"""The `voxsift` command. docs/command-line.md describes it."""

import gc
import os
import sys
from collections.abc import Sequence

from voxsift.cli.commands import BAD_INPUT
from voxsift.cli.parser import build
from voxsift.cli.terminal import Terminal
from voxsift.errors import Cancelled, InputError
from voxsift.io import ChoiceNeeded
from voxsift.parallel import set_threads
from voxsift.progress import reporting

INTERRUPTED, PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if argv is None:
        gc.freeze()  # what the imports made lives to the end, and collecting it slows every exit
    with Terminal() as terminal:
        try:
            arguments = build().parse_args((sys.argv[1:] if argv is None else argv) or ["--help"])
            if arguments.threads is not None:
                set_threads(arguments.threads)
            with reporting(terminal.progress):
                return arguments.run(arguments, terminal)
        except ChoiceNeeded as error:
            terminal.warn(f"{error} Add {' and '.join(f'--{name} N' for name in error.choices)}.")
        except InputError as error:
            terminal.warn(str(error))
        except MemoryError:
            terminal.warn("There is not enough memory. Crop the scan to a region of interest with --crop.")
        except (Cancelled, KeyboardInterrupt):
            return INTERRUPTED
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
            return PIPE_CLOSED
        return BAD_INPUT
