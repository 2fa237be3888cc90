from . import samples, study
from .analysis import Analysis
from .attributes import ATTRIBUTES
from .clustering import Fit, fcm, kmeans, mean_shift, pcm, pfcm
from .components.decomposition import Decomposition, decompose
from .downloads import DOWNLOADS
from .errors import Cancelled, InputError
from .io import ChoiceNeeded, is_scan_file, load, save, save_mesh, save_table
from .parallel import set_threads
from .previews import Preview, colours, gallery
from .progress import COMPILING, report, reporting
from .quality import uqi
from .recipe import Recipe
from .samples import SAMPLES, sample
from .scan import Scan, as_scan
from .script import python_code
from .selection.criteria import (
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
from .selection.objects import Objects
from .selection.result import Result
from .selection.surfaces import shrink, surface, triangle_count
from .settings import ComponentSettings, GreySettings, SelectionSettings
from .subsegmentation import Subsegmentation, subsegment
from .tree.maxtree import MaxTree, max_tree
from .tree.rules import RULES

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
    "samples",
    "save",
    "save_mesh",
    "save_table",
    "set_threads",
    "shrink",
    "study",
    "subsegment",
    "surface",
    "triangle_count",
    "uqi",
]
