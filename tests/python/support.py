import copy

import edgefuse
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

# Runs the traced ops with eager kernels, which saves building any.
REPLAY = {"backend": "replay"}


def tensors_in(values):
    return [x for x in tree_leaves(values) if isinstance(x, torch.Tensor)]


def learning(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def edges(nodes, count):
    return torch.randint(nodes, (2, count))


def observe(function, inputs, module=None):
    """The outputs, the gradients, and the inputs and buffers afterwards."""
    inputs = tree_map_only(
        torch.Tensor, lambda x: x.detach().clone().requires_grad_(x.requires_grad), inputs
    )
    outputs = tensors_in(function(*inputs))
    leaves = [
        x
        for x in (*tensors_in(inputs), *(module.parameters() if module else ()))
        if x.requires_grad
    ]
    ends = [x for x in outputs if x.requires_grad]
    seeds = [torch.arange(1.0, x.numel() + 1).double().sin().to(x).view(x.shape) for x in ends]
    gradients = torch.autograd.grad(ends, leaves, seeds, allow_unused=True) if ends else []
    kinds = [x.requires_grad for x in outputs]
    return (
        outputs,
        gradients,
        kinds,
        inputs,
        [x.clone() for x in (module.buffers() if module else ())],
    )


def assert_agrees(function, *calls, **settings):
    """Each of `calls` is a tuple of arguments. Gives the compiled function."""
    is_a_module = isinstance(function, torch.nn.Module)
    twin = copy.deepcopy(function) if is_a_module else function
    compiled = edgefuse.compile(twin, **settings)
    for inputs in calls:
        actual = observe(compiled, inputs, twin if is_a_module else None)
        expected = observe(function, inputs, function if is_a_module else None)
        torch.testing.assert_close(actual, expected, equal_nan=True)
    return compiled
