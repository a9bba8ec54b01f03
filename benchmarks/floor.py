"""A lower bound on an epoch's time, with all rows computed.

Products: each layer's projections run in training, in evaluation, for the weights' gradient and,
after the first layer, for the input's. The first layer's count as sparse where that is cheaper.
Bytes: each of the three passes reads the features once and the edges once a layer, and writes and
reads each later layer's narrower side; Adam rewrites the weights and both moments. An array counts
only for the part that exceeds the cache. Products and bytes may overlap, so the floor is the
larger of their times at the ceilings of ceilings.py, plus one launch on a GPU. Gathers and work on
edges count as free, so the bound is loosest on graphs with many edges a node.
"""

from __future__ import annotations

from dataclasses import dataclass

from turns import Line
from workloads import Workload

PASSES = 3  # forward, backward and evaluation
INDEX_BYTES = 4
WEIGHT_BYTES = 4


@dataclass(frozen=True)
class Layer:
    inputs: int
    message: int  # the width that crosses an edge
    projected: int  # the width of all its projections together


def layers_of(work: Workload, graph: Line) -> list[Layer]:
    hidden = work.hidden * work.heads
    layers = []
    for depth in range(work.layers):
        last = depth == work.layers - 1
        message = graph["classes"] * work.out_heads if last else hidden
        skip = graph["classes"] if last else hidden
        projected = {"gatv2": 2 * message, "transformer": 3 * message + skip}.get(
            work.conv, message
        )
        layers.append(Layer(hidden if depth else graph["features"], message, projected))
    return layers


def product_seconds(work: Workload, graph: Line, precision: str, ceilings: Line) -> float:
    rates: dict[str, float] = ceilings["flops_per_s"]
    first, *later = layers_of(work, graph)
    dense = 3 * graph["nodes"] * first.inputs / rates[precision]
    # Dropout thins two of the three products. Sparse ones cannot use tensor cores.
    sparse = (3 - 2 * work.dropout) * graph["nonzeros"] / rates["fp32"]
    rest = sum(4 * graph["nodes"] * layer.inputs * layer.projected for layer in later)
    return float(2 * (min(dense, sparse) * first.projected + rest / rates[precision]))


def moved_bytes(work: Workload, graph: Line, precision: str, cache_bytes: int) -> int:
    def uncached(size: int) -> int:
        return max(0, size - cache_bytes)

    element = 2 if precision == "bf16" else 4
    layers = layers_of(work, graph)
    each_pass = uncached(graph["nonzeros"] * element)
    each_pass += len(layers) * uncached(graph["edges"] * INDEX_BYTES)
    for layer in layers[1:]:
        each_pass += 2 * uncached(graph["nodes"] * min(layer.inputs, layer.message) * element)
    weights = sum(layer.inputs * layer.projected for layer in layers)
    return PASSES * each_pass + 2 * uncached(3 * weights * WEIGHT_BYTES)


def floor_ms(work: Workload, graph: Line, precision: str, ceilings: Line) -> float:
    moving = moved_bytes(work, graph, precision, ceilings["cache_bytes"]) / ceilings["bytes_per_s"]
    multiplying = product_seconds(work, graph, precision, ceilings)
    return float(1e3 * (max(moving, multiplying) + ceilings["launch_s"]))
