"""Clustering of weighted points. docs/clustering.md gives the formulas."""

from voxsift.clustering.assignment import nearest
from voxsift.clustering.fit import Fit
from voxsift.clustering.hard import kmeans

__all__ = ["Fit", "kmeans", "nearest"]
