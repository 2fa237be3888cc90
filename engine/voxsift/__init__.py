"""Pull structures out of scans by clustering the components of a max-tree."""

from voxsift.analysis import Analysis
from voxsift.attributes import ATTRIBUTES
from voxsift.clustering import Fit, fcm, kmeans, mean_shift, pcm, pfcm
from voxsift.components.decomposition import Decomposition, decompose
from voxsift.downloads import DOWNLOADS
from voxsift.errors import Cancelled, InputError
from voxsift.io import ChoiceNeeded, is_scan_file, load, save, save_mesh, save_table
from voxsift.parallel import set_threads
from voxsift.previews import Preview, colours, gallery
from voxsift.progress import COMPILING, report, reporting
from voxsift.quality import uqi
from voxsift.recipe import Recipe
from voxsift.samples import SAMPLES, sample
from voxsift.scan import Scan, as_scan
from voxsift.script import python_code
from voxsift.selection.criteria import (
    AllOf,
    AnyOf,
    Atypical,
    Clusters,
    Criterion,
    Membership,
    Near,
    Not,
    Polygon,
    Range,
    Structure,
    Subgroups,
    conjuncts,
)
from voxsift.selection.objects import Objects
from voxsift.selection.result import Result
from voxsift.selection.surfaces import shrink, surface
from voxsift.settings import ComponentSettings, GreySettings, SelectionSettings
from voxsift.subsegmentation import Subsegmentation, subsegment
from voxsift.tree.maxtree import MaxTree, max_tree
from voxsift.tree.rules import RULES

__all__ = [
    "ATTRIBUTES",
    "COMPILING",
    "DOWNLOADS",
    "RULES",
    "SAMPLES",
    "AllOf",
    "Analysis",
    "AnyOf",
    "Atypical",
    "Cancelled",
    "ChoiceNeeded",
    "Clusters",
    "ComponentSettings",
    "Criterion",
    "Decomposition",
    "Fit",
    "GreySettings",
    "InputError",
    "MaxTree",
    "Membership",
    "Near",
    "Not",
    "Objects",
    "Polygon",
    "Preview",
    "Range",
    "Recipe",
    "Result",
    "Scan",
    "SelectionSettings",
    "Structure",
    "Subgroups",
    "Subsegmentation",
    "as_scan",
    "colours",
    "conjuncts",
    "decompose",
    "fcm",
    "gallery",
    "is_scan_file",
    "kmeans",
    "load",
    "max_tree",
    "mean_shift",
    "pcm",
    "pfcm",
    "python_code",
    "report",
    "reporting",
    "sample",
    "save",
    "save_mesh",
    "save_table",
    "set_threads",
    "shrink",
    "subsegment",
    "surface",
    "uqi",
]
