"""Inputs that change, alias, vary in size or are wrong."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import edgefuse
import pytest
import torch
import torch.nn.functional as F
import torch_geometric.nn as gnn
from edgefuse.capture import capture
from edgefuse.lowering.table import tensors_of
from support import REPLAY, assert_agrees, edges, learning
from torch_geometric.utils import dropout_edge

WRITERS = {
    "in place": lambda x: x,
    "data": lambda x: x.data,
    "dlpack": lambda x: torch.from_dlpack(x.__dlpack__()),
    "numpy": lambda x: x.numpy(),
}


@pytest.mark.parametrize("writer", [*WRITERS, "inference"])
def test_changed_edges_and_features_are_never_stale(writer):
    if writer == "numpy" and torch.cuda.is_available():
        pytest.skip("NumPy cannot write to a GPU")
    conv = gnn.GCNConv(200, 4)
    compiled = edgefuse.compile(conv)
    with torch.inference_mode(writer == "inference"):
        x, index = (torch.rand(300, 200) < 0.01).float(), edges(300, 900)
        torch.testing.assert_close(compiled(x, index), conv(x, index))
        assert "sparse matrices" in edgefuse.explain(compiled)
        for changed in index, x, index:
            WRITERS.get(writer, WRITERS["in place"])(changed)[-1, -1] = 7 - int(
                changed[-1, -1] == 7
            )
            torch.testing.assert_close(compiled(x, index), conv(x, index))


def test_a_new_graph_at_the_address_of_a_freed_one():
    conv, x = gnn.SAGEConv(3, 3), torch.randn(9, 3)
    compiled, memory = edgefuse.compile(conv), torch.empty(2, 30, dtype=torch.int64)
    for _ in range(4):
        index = torch.from_dlpack(memory.copy_(edges(9, 30)).__dlpack__())
        torch.testing.assert_close(compiled(x, index), conv(x, index))
    assert "Compiled 2 times" in edgefuse.explain(compiled)


def test_parameters_that_are_replaced_or_trained():
    layer, x = torch.nn.Linear(3, 1), torch.randn(5, 3)
    compiled = edgefuse.compile(layer, options=REPLAY)
    for _ in range(3):
        torch.testing.assert_close(compiled(x), layer(x))
        layer.weight.data = torch.randn(1, 3)
        layer.bias.data += 1


def test_sizes_vary_with_one_compilation():
    model = gnn.GAT(3, 4, 2, heads=2).double()
    calls = [
        (learning(n, 3, dtype=torch.float64), edges(n, e))
        for n, e in ((9, 30), (14, 14), (40, 7), (5, 5))
    ]
    text = edgefuse.explain(assert_agrees(model, *calls, dynamic=True))
    assert "Graph 1 of 1" in text
    assert "Compiled" not in text
    assert_agrees(
        model, (calls[0][0], edges(9, 0)), (calls[0][0], torch.zeros(2, 4).long()), options=REPLAY
    )


def test_slices_and_numbers_that_vary():
    def function(x, count, shift, scale):
        return x[:count].exp() * scale + shift, x[1:] * len(x), x[count:].sum(0), x.t().sin()

    assert_agrees(
        function, *[(learning(n, 3), k, 2 - k, 1 / k) for n, k in ((6, 2), (9, 3), (7, 4), (4, 8))]
    )


def test_random_draws_follow_torchs_seed_and_are_never_kept():
    x, index = torch.ones(50, 2), edges(50, 400)
    conv = gnn.SimpleConv()
    compiled = edgefuse.compile(lambda: F.dropout(conv(x, dropout_edge(index)[0]), 0.1))
    torch.manual_seed(1)
    first, second = compiled(), compiled()
    torch.manual_seed(1)
    assert torch.equal(compiled(), first)
    assert not torch.equal(first, second)


def test_writes_to_inputs_and_aliases_among_results():
    def function(x, y):
        x[0] += y.sum()
        doubled = y * 2
        return x.t(), doubled, doubled[1:], y * 2, y.clone(), torch.zeros(2), torch.zeros(2)

    x, y = torch.zeros(2, 3), torch.ones(3)
    transposed, doubled, rest, again, clone, zeros, more_zeros = edgefuse.compile(function)(x, y)
    for result in transposed, doubled, clone, zeros:
        result += 1
    assert x.tolist() == [[4] * 3, [1] * 3]
    assert [z.tolist() for z in (rest, again, y, more_zeros)] == [
        [3] * 2,
        [2] * 3,
        [1] * 3,
        [0] * 2,
    ]


def test_inputs_that_share_memory(lenient):
    compiled, x = edgefuse.compile(lambda a, b: a.add_(1) * b, options=REPLAY), torch.ones(4)
    assert compiled(torch.ones(2), torch.ones(2)).tolist() == [2, 2]
    with pytest.warns(edgefuse.FallbackWarning, match="shares its memory"):
        assert compiled(x[:2], x[1:3]).tolist() == [4, 2]


def test_strided_inputs_and_the_strides_of_results():
    x = learning(6, 8)
    for view in x.t(), x[1:, 1::2], x[:1].expand(3, -1):
        result, expected = edgefuse.compile(lambda z: z * 2, dynamic=False)(view), view * 2
        assert torch.equal(result, expected)
        assert result.stride() == expected.stride()


@pytest.mark.parametrize("first_call_is_bad", [False, True])
def test_a_bad_index_is_an_error_and_the_next_call_works(first_call_is_bad):
    conv, x, index = gnn.SAGEConv(3, 3), torch.randn(9, 3), edges(9, 30)
    compiled, bad = edgefuse.compile(conv), index.clone()
    bad[0, 4] = 9
    if not first_call_is_bad:
        compiled(x, index)
    with pytest.raises(IndexError, match="position 4 is 9"):
        compiled(x, bad).cpu()
        compiled(x, index)  # A GPU reports it in the next call.
    torch.testing.assert_close(compiled(x, index), conv(x, index))


def test_views_at_one_address_with_other_strides():
    x, compiled = torch.randn(4, 12), edgefuse.compile(torch.sin, options=REPLAY)
    for step in 1, 2, 3, 1:
        torch.testing.assert_close(compiled(x[:, : 4 * step : step]), x[:, : 4 * step : step].sin())


def test_threads_share_a_compiled_function():
    compiled, inputs = edgefuse.compile(lambda x: x * 2), list(torch.randn(200, 64))
    compiled(torch.randn(64))
    # The default device is each thread's own, and Dynamo would trace again for another.
    start = functools.partial(torch.set_default_device, "cuda") if inputs[0].is_cuda else None
    with ThreadPoolExecutor(4, initializer=start) as pool:
        torch.testing.assert_close(list(pool.map(compiled, inputs)), [x * 2 for x in inputs])


def test_backward_on_another_thread():
    x = learning(5)
    thread = threading.Thread(target=edgefuse.compile(torch.sin, options=REPLAY)(x).sum().backward)
    thread.start()
    thread.join()
    torch.testing.assert_close(x.grad, x.cos())


def test_autocast_keeps_its_dtypes_and_loses_no_accuracy():
    model, x, index = gnn.GCN(8, 8, 2), torch.randn(9, 8), edges(9, 30)
    model = gnn.Sequential("x, e", [(model, "x, e -> x"), torch.nn.Linear(8, 2)])
    with torch.autocast(x.device.type, torch.bfloat16):
        result, expected = edgefuse.compile(model)(x, index), model(x, index)
    assert result.dtype == expected.dtype == torch.bfloat16
    torch.testing.assert_close(result.float(), model(x, index), atol=2e-2, rtol=2e-2)
    result.sum().backward()
    assert all(p.grad.dtype == torch.float32 for p in model.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_callers_stream_and_torchs_allocator():
    compiled, stream = edgefuse.compile(lambda z: z.exp().sum(1)), torch.cuda.Stream()
    for _ in range(4):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(50_000_000)
            x = torch.rand(1 << 20, 4)
            torch.testing.assert_close(compiled(x), x.exp().sum(1))
    before = torch.cuda.memory_allocated()
    kept = [compiled(x) for _ in range(16)]
    assert torch.cuda.memory_allocated() - before >= 8 * kept[0].nbytes


def test_a_scalar_on_the_host_moves_to_the_graphs_device():
    devices = set()

    def inspect(module, inputs):
        graph = capture(module, widens=False).module.graph
        devices.update(x.device.type for node in graph.nodes for x in tensors_of(node))
        return module

    torch.compile(lambda x: x * torch.tensor(2.0, device="cpu"), backend=inspect)(
        torch.ones(3, device="meta")
    )
    assert devices == {"meta"}
