"""The scans and trees that all users of one server share."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import voxsift as vs

Shared = TypeVar("Shared")

_shared: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_makers: WeakValueDictionary[Hashable, threading.Semaphore] = WeakValueDictionary()
_lock = threading.Lock()


def share(key: Hashable, make: Callable[[], Shared]) -> Shared:
    """Make a value once, however many ask at once. It lives as long as anyone holds it."""
    with _lock:
        maker = _makers.setdefault(key, threading.Semaphore())
    while not maker.acquire(timeout=0.1):
        vs.report("Preparing the scan")
    try:
        value = _shared.get(key)
        if value is None:
            value = _shared[key] = make()
        return value
    finally:
        maker.release()


def shared_scan(scan: vs.Scan) -> vs.Scan:
    """`scan`, or an equal one that is already in memory."""
    return share(_identity(scan), lambda: scan)


def shared_tree(scan: vs.Scan, connectivity: int | None, dark: bool) -> vs.MaxTree:
    key = _identity(scan), connectivity or 2 * scan.ndim, dark
    return share(key, lambda: vs.max_tree(shared_scan(scan), connectivity, dark))


def _identity(scan: vs.Scan) -> Hashable:
    """All that a user can see of a scan, so that nobody is shown another's name or notes."""
    geometry = scan.affine.tobytes(), scan.calibrated, scan.oriented
    return scan.digest, geometry, scan.name, scan.notes, repr(scan.history)
