"""Attributes: one number per node, in physical units, finite for every node.

A function decorated with `attribute` in one of these modules appears in the API, the command line
and the dashboard.
"""

from voxsift.attributes import grey, inertia, radial, size, surface
from voxsift.attributes.table import ATTRIBUTES, Attribute, find, offered

__all__ = ["ATTRIBUTES", "Attribute", "find", "grey", "inertia", "offered", "radial", "size", "surface"]
