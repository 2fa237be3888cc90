"""Pull structures out of scans by clustering the components of a max-tree."""

from voxsift.attributes import ATTRIBUTES
from voxsift.errors import Cancelled, InputError
from voxsift.parallel import set_threads
from voxsift.progress import reporting
from voxsift.scan import Scan
from voxsift.tree.maxtree import MaxTree, max_tree
from voxsift.tree.rules import RULES

__all__ = [
    "ATTRIBUTES",
    "RULES",
    "Cancelled",
    "InputError",
    "MaxTree",
    "Scan",
    "max_tree",
    "reporting",
    "set_threads",
]
