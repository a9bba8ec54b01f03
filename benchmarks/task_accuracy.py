"""Trains GIN on MUTAG, and a GCN link predictor on Cora, in edgefuse and in PyG alike.

    python benchmarks/task_accuracy.py MUTAG_FOLDER CORA_FOLDER

The folders hold the sets' raw files. Each side draws its own splits, by the same rules.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from torch import Tensor
from torch_geometric import nn as gnn
from torch_geometric import transforms, utils
from torch_geometric.data import Batch, Data
from torch_geometric.io import read_planetoid_data, read_tu_data

PROGRAM = Path(__file__).resolve().parents[1] / "build/bin/edgefuse"
EPOCHS, FOLDS, REPEATS, LINK_RUNS = 100, 10, 5, 20


class GIN(torch.nn.Module):
    def __init__(self, features: int, width: int = 32) -> None:
        super().__init__()
        inputs = [features] + [width] * 4
        self.convs = torch.nn.ModuleList(gnn.GINConv(gnn.MLP([i, width, width])) for i in inputs)
        self.mlp = gnn.MLP([width, width, 2], norm=None, dropout=0.5)

    def forward(self, graphs: Batch) -> Tensor:
        h = graphs.x
        for conv in self.convs:
            h = conv(h, graphs.edge_index).relu()
        return self.mlp(gnn.global_add_pool(h, graphs.batch))


def gin_accuracy(train: list[Data], val: Batch, test: Batch) -> float:
    """At the last epoch whose validation loss and accuracy both matched their best."""
    model = GIN(val.num_features)
    adam = torch.optim.Adam(model.parameters(), 0.01)
    least_loss, best_accuracy, result = float("inf"), 0.0, 0.0
    for _ in range(EPOCHS):
        model.train()
        for chosen in torch.randperm(len(train)).split(128):
            batch = Batch.from_data_list([train[i] for i in chosen])
            adam.zero_grad()
            F.cross_entropy(model(batch), batch.y).backward()
            adam.step()
        model.eval()
        with torch.no_grad():
            logits = model(val)
            loss = F.cross_entropy(logits, val.y).item()
            accuracy = (logits.argmax(1) == val.y).float().mean().item()
            if loss <= least_loss and accuracy >= best_accuracy:
                result = (model(test).argmax(1) == test.y).float().mean().item()
            least_loss, best_accuracy = min(least_loss, loss), max(best_accuracy, accuracy)
    return result


def mutag_accuracies(folder: str) -> Iterator[float]:
    whole, slices, _ = read_tu_data(folder, "MUTAG")
    nodes = whole.x.split(slices["x"].diff().tolist())
    edges = whole.edge_index.split(slices["edge_index"].diff().tolist(), 1)
    graphs = [Data(x, e, y=y[None]) for x, e, y in zip(nodes, edges, whole.y, strict=True)]
    for repeat in range(REPEATS):
        dealt = StratifiedKFold(FOLDS, shuffle=True, random_state=repeat).split(whole.y, whole.y)
        folds = [[graphs[i] for i in members] for _, members in dealt]
        for fold in range(FOLDS):
            test, val, *rest = folds[fold:] + folds[:fold]
            train = [graph for part in rest for graph in part]
            yield gin_accuracy(train, Batch.from_data_list(val), Batch.from_data_list(test))


def link_auc(cora: Data) -> float:
    """At the epoch of the best validation AUC."""
    split = transforms.RandomLinkSplit(0.05, 0.1, True, add_negative_train_samples=False)
    train, val, test = split(cora)
    model = gnn.GCN(cora.num_features, 128, 2, 64, cached=True)
    adam = torch.optim.Adam(model.parameters(), 0.01)

    def scores(pairs: Tensor) -> Tensor:
        z = model(train.x, train.edge_index)
        return (z[pairs[0]] * z[pairs[1]]).sum(1)

    results = []
    for _ in range(EPOCHS):
        count = len(train.edge_label)
        unlinked = utils.negative_sampling(train.edge_index, cora.num_nodes, count)
        labels = torch.cat([torch.ones(count), torch.zeros(unlinked.size(1))])
        adam.zero_grad()
        logits = scores(torch.cat([train.edge_label_index, unlinked], 1))
        F.binary_cross_entropy_with_logits(logits, labels).backward()
        adam.step()
        with torch.no_grad():
            results.append(
                [roc_auc_score(p.edge_label, scores(p.edge_label_index)) for p in (val, test)]
            )
    return float(max(results)[1])


def ours(key: str, *flags: object) -> list[float]:
    command = [str(word) for word in (PROGRAM, "train", "--json", "--epochs", EPOCHS, *flags)]
    output = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    return [json.loads(line)[key] for line in output.splitlines()[:-1]]


def report(task: str, *sides: list[float]) -> None:
    cells = (
        f"{100 * statistics.mean(s):.1f} ± {100 * statistics.stdev(s) / len(s) ** 0.5:.1f}"
        for s in sides
    )
    print(f"| {task} | {' | '.join(cells)} |", flush=True)


def main(mutag: str, planetoid: str) -> None:
    torch.manual_seed(0)
    print("| Mean and standard error, % | edgefuse | PyG |\n|---|---|---|")
    flags = "--dataset", mutag, "--model", "gin", "--folds", FOLDS, "--runs", REPEATS
    report("GIN on MUTAG, accuracy", ours("test_accuracy", *flags), list(mutag_accuracies(mutag)))
    cora = transforms.NormalizeFeatures()(read_planetoid_data(planetoid, "cora"))
    links = "--data-dir", planetoid, "--model", "gcn", "--task", "link", "--runs", 1
    aucs = [ours("test_roc_auc", *links, "--seed", seed)[0] for seed in range(LINK_RUNS)]
    report("GCN links on Cora, AUC", aucs, [link_auc(cora) for _ in range(LINK_RUNS)])


if __name__ == "__main__":
    main(*sys.argv[1:])
