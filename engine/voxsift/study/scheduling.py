"""Running a study's scans one after another, or on a Dask cluster."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from voxsift.errors import InputError
from voxsift.progress import Progress, reporting
from voxsift.study.inputs import Input
from voxsift.study.task import Outcome, Task, failure

CONNECT_SECONDS = 10


def in_turn(task: Task, inputs: Sequence[Input], progress: Progress) -> Generator[Outcome, None, None]:
    """Each scan has all the threads, and only one is in memory."""
    for done, item in enumerate(inputs):
        label, share = f"{done + 1}/{len(inputs)} {item.name}", done / len(inputs)
        with reporting(lambda stage, _: progress(f"{label}: {stage}", share)):  # noqa: B023
            outcome = task.run(item)
        yield outcome


def on_dask(
    task: Task, inputs: Sequence[Input], progress: Progress, scheduler: Any
) -> Generator[Outcome, None, None]:
    """Dask gives a dead worker's scans to another, and gives up on one that kills several."""
    try:
        import distributed
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install voxsift with its extra: voxsift[dask].") from error

    with ExitStack() as stack:
        client = scheduler
        if not isinstance(client, distributed.Client):
            try:
                # A client with a malformed address would hang when it is collected.
                distributed.comm.get_address_host_port(scheduler)
                client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, TypeError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
            stack.enter_context(client)
        pending = {client.submit(task.run, item, pure=False): item for item in inputs}
        stack.callback(lambda: [future.cancel() for future in pending if client.status == "running"])
        while pending:
            done = len(inputs) - len(pending)
            idle = client.status == "running" and not client.scheduler_info().get("workers")
            progress(
                "Waiting for Dask workers" if idle else f"{done}/{len(inputs)} on Dask", done / len(inputs)
            )
            with suppress(TimeoutError, distributed.client.CancelledError):
                distributed.wait(list(pending), timeout=0.5, return_when="FIRST_COMPLETED")
            for future in [future for future in pending if future.done()]:
                item = pending.pop(future)
                try:
                    outcome = future.result()
                except distributed.KilledWorker:
                    outcome = failure(item, "Every worker that tried it died, perhaps for lack of memory.")
                except (Exception, distributed.client.CancelledError) as error:
                    outcome = failure(item, error)
                yield outcome
