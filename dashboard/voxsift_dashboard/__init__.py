"""voxsift's dashboard, for the browser and for Jupyter."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from voxsift_dashboard.explorer import Explorer

__all__ = ["Explorer"]


def __getattr__(name: str) -> Any:
    """Panel takes seconds to import, and neither the state nor `--help` needs it."""
    if name != "Explorer":
        raise AttributeError(name)
    from voxsift_dashboard.explorer import Explorer

    return Explorer
