"""Reading and writing scans, surfaces and tables."""

from voxsift.io.atomic import atomic
from voxsift.io.formats import is_scan_file
from voxsift.io.meshes import save_mesh
from voxsift.io.reading import load
from voxsift.io.request import ChoiceNeeded
from voxsift.io.tables import save_table
from voxsift.io.writing import save

__all__ = ["ChoiceNeeded", "atomic", "is_scan_file", "load", "save", "save_mesh", "save_table"]
