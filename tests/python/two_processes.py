"""One of two processes that train under DistributedDataParallel: RANK FILE_TO_MEET_AT."""

import copy
import os
import sys
import warnings

import edgefuse
import torch
import torch_geometric.nn as gnn
from support import REPLAY, edges
from torch.nn.parallel import DistributedDataParallel

rank = int(sys.argv[1])
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.distributed.init_process_group("gloo", f"file://{sys.argv[2]}", rank=rank, world_size=2)
torch.manual_seed(rank)
original, x, index = gnn.GraphSAGE(3, 512, 4, 2), torch.randn(9, 3), edges(9, 30)


def trained(form):
    # Small buckets make Dynamo split the graph.
    model = DistributedDataParallel(copy.deepcopy(original), bucket_cap_mb=1)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    forward = edgefuse.compile(model, options=REPLAY) if form == "model" else model

    def loss_fn():
        return forward(x, index).square().mean()

    def step():
        optimizer.zero_grad()
        loss_fn().backward()
        optimizer.step()

    run = edgefuse.compile(loss_fn, optimizer, options=REPLAY) if form == "step" else step
    for _ in range(3):
        run()
    return model.state_dict()


expected = trained("eager")
torch.testing.assert_close(trained("model"), expected)
del os.environ["EDGEFUSE_STRICT"]
warnings.simplefilter("ignore", edgefuse.FallbackWarning)
torch.testing.assert_close(trained("step"), expected)
torch.distributed.destroy_process_group()
