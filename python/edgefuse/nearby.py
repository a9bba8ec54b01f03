"""Neighbour lists for PyTorch's tensors, which compile and export with a model."""

import math
from typing import Any

import torch

from .lowering.table import TABLE
from .native import borrow, device_problem, ef, setting_for, to_torch

ALL = 2**63 - 1
ALL_IN_ORDER = 2**31 - 2


@torch.library.custom_op("edgefuse::neighbors", mutates_args=())  # type: ignore[untyped-decorator]
def neighbors(
    pos: torch.Tensor,
    cutoff: float,
    batch: torch.Tensor | None,
    graphs: int,
    cell: torch.Tensor | None,
    loop: bool,
    most: int,
    capacity: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    if problem := device_problem(pos.device):
        raise RuntimeError(f"neighbours cannot be found on {pos.device}: {problem}")
    if batch is not None and batch.numel() > 0 and (cell is None or cell.ndim == 2):
        graphs = int(batch.max()) + 1
    points, clouds, cells = (None if x is None else borrow(x) for x in (pos, batch, cell))

    def body(_: list[Any]) -> Any:
        return ef.neighbors(points, cutoff, clouds, graphs, cells, loop, most, capacity)

    eagerly = ef.Function(ef.Options("eager", False, False))
    edge_index, shifts = eagerly.call(body, [], setting_for(pos.device, ef.Precision.fp32), None)
    return to_torch(edge_index).contiguous(), to_torch(shifts).clone()


def stand_ins(pos: torch.Tensor, *_: Any) -> tuple[torch.Tensor, torch.Tensor]:
    edges = torch.library.get_ctx().new_dynamic_size()
    return pos.new_empty(2, edges, dtype=torch.int64), pos.new_empty(edges, 3, dtype=torch.int32)


neighbors.register_fake(stand_ins)
TABLE["edgefuse.neighbors"] = lambda _, *arguments: ef.neighbors(*arguments)


def neighbor_list(
    pos: torch.Tensor,
    cutoff: float,
    batch: torch.Tensor | None = None,
    cell: torch.Tensor | None = None,
    *,
    pbc: tuple[bool, bool, bool] = (True, True, True),
    loop: bool = False,
    max_num_neighbors: int | None = None,
    batch_size: int | None = None,
    capacity: int = 100,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Gives edge_index, each source's shift in cells, and the vectors from targets to sources.

    `cell` is [3, 3] or [graphs, 3, 3], with a lattice vector in each row. The vectors have
    gradients by `pos` and `cell`. A compiled model has room for `capacity` neighbours a point.
    """
    if not isinstance(pbc, tuple | list) or len(pbc) != 3:
        raise ValueError(f"pbc must be three bools, and not {pbc!r}")
    if not isinstance(cell, torch.Tensor | None):
        raise TypeError(f"cell must be a tensor, and not {type(cell).__name__}")
    has_a_cell_each = cell is not None and cell.ndim == 3 and batch is not None
    graphs = cell.shape[0] if cell is not None and has_a_cell_each else batch_size
    graphs = pos.shape[0] if graphs is None else graphs
    periodic = None if cell is None else cell.detach()
    if periodic is not None and not all(pbc):
        rows = zip(periodic.unbind(-2), pbc, strict=True)
        periodic = torch.stack([row * is_periodic for row, is_periodic in rows], -2)
    most = ALL if max_num_neighbors is None else max_num_neighbors
    edge_index, shifts = neighbors(
        pos.detach(), cutoff, batch, graphs, periodic, loop, most, capacity
    )
    if most >= ALL_IN_ORDER and not loop:
        # Edges come in pairs. A matmul's gradient asks this, and Dynamo could not tell.
        torch._check(edge_index.shape[1] != 1)
    vectors = pos[edge_index[0]] - pos[edge_index[1]]
    if cell is not None:
        cells = cell[batch[edge_index[1]]] if batch is not None and has_a_cell_each else cell
        vectors = vectors + (shifts.unsqueeze(2).to(cells.dtype) * cells).sum(1).to(pos.dtype)
    return edge_index, shifts, vectors


def radius_graph(
    x: torch.Tensor,
    r: float,
    batch: torch.Tensor | None = None,
    loop: bool = False,
    max_num_neighbors: int | None = None,
    **options: Any,
) -> torch.Tensor:
    """The edge_index alone, with each point's nearest first. It takes neighbor_list's options."""
    most = ALL_IN_ORDER if max_num_neighbors is None else max_num_neighbors
    return neighbor_list(x, r, batch, loop=loop, max_num_neighbors=most, **options)[0]


def knn_graph(
    x: torch.Tensor, k: int, batch: torch.Tensor | None = None, loop: bool = False, **options: Any
) -> torch.Tensor:
    """The same for each point's k nearest."""
    return radius_graph(x, math.inf, batch, loop, k, **options)
