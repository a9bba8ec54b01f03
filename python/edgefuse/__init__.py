"""Compiles PyTorch's graph networks to fused kernels.

model = edgefuse.compile(model)
step = edgefuse.compile(loss_fn, optimizer)
"""

from .comparing import bench, compare
from .errors import ExportError, FallbackError, FallbackWarning
from .exporting import export
from .frontend import compile, explain
from .native import ef
from .nearby import knn_graph, neighbor_list, radius_graph

__version__: str = ef.version
__all__ = [
    "ExportError",
    "FallbackError",
    "FallbackWarning",
    "bench",
    "compare",
    "compile",
    "explain",
    "export",
    "knn_graph",
    "neighbor_list",
    "radius_graph",
]
