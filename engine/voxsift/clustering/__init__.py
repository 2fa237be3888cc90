"""Clustering of weighted points. docs/clustering.md gives the formulas."""

from voxsift.clustering.assignment import membership, nearest, typicality
from voxsift.clustering.fit import Fit
from voxsift.clustering.fuzzy import fcm, pcm, pfcm
from voxsift.clustering.hard import kmeans
from voxsift.clustering.modes import mean_shift

__all__ = ["Fit", "fcm", "kmeans", "mean_shift", "membership", "nearest", "pcm", "pfcm", "typicality"]
