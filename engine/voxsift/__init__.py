"""Pull structures out of scans by clustering the components of a max-tree."""

from voxsift.errors import Cancelled, InputError
from voxsift.parallel import set_threads
from voxsift.progress import reporting
from voxsift.scan import Scan

__all__ = ["Cancelled", "InputError", "Scan", "reporting", "set_threads"]
