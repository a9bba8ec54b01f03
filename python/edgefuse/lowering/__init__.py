"""Translates a graph of ATen ops to our ops. All optimisation is the compiler's."""

from . import indexing, makers, networks, pointwise, reductions, views
from .interpreter import can_lower, lower

__all__ = [
    "can_lower",
    "indexing",
    "lower",
    "makers",
    "networks",
    "pointwise",
    "reductions",
    "views",
]
