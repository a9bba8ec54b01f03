"""Saves a PyG model's weights, and a sample of its input and output, for edgefuse.

python export_pyg_model.py
edgefuse verify --weights model.safetensors --sample sample.safetensors
"""

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch_geometric.nn import GATConv


class Model(torch.nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.conv1 = GATConv(features, 16, heads=4)
        self.conv2 = GATConv(4 * 16, classes)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.conv2(torch.nn.functional.elu(self.conv1(x, edge_index)), edge_index)


def save(tensors: dict[str, Tensor], path: str) -> None:
    # safetensors refuses tensors that are strided or share memory.
    save_file(
        {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}, path
    )


def export(model: torch.nn.Module, x: Tensor, edge_index: Tensor) -> None:
    model.eval()
    save(model.state_dict(), "model.safetensors")
    save({"x": x, "edge_index": edge_index, "output": model(x, edge_index)}, "sample.safetensors")


if __name__ == "__main__":
    export(Model(features=32, classes=7), torch.randn(50, 32), torch.randint(50, (2, 300)))
