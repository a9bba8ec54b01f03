"""Saves a PyG model's weights and options, and a sample of its input and output, for edgefuse.

python export_pyg_model.py
edgefuse verify --weights model.safetensors --sample sample.safetensors
"""

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch_geometric.nn import GATConv, MessagePassing
from torch_geometric.nn.models.basic_gnn import GIN, BasicGNN

# For each layer: edgefuse's name for a stack of them, and the options that no tensor shows.
LAYERS = {
    "GCNConv": ("gcn", ["add_self_loops", "normalize"]),
    "GATConv": ("gat", ["add_self_loops", "negative_slope"]),
    "GATv2Conv": ("gatv2", ["add_self_loops", "negative_slope"]),
    "SAGEConv": ("sage", ["aggr", "normalize"]),
    "TransformerConv": ("transformer", []),
    "GINConv": ("gin", []),
}
NORMS = {"Identity": "none"} | {
    f"{name.title()}Norm": name for name in ("batch", "layer", "graph", "instance", "pair")
}
# How the modules that may stand between the layers print. Others, such as norms, change the result.
PLAIN_MODULES = (
    *(
        "Dropout(",
        "Identity(",
        "ModuleList(",
        "TrimToLayer(",
        "ReLU(",
        "Tanh(",
        "Sigmoid(",
        "SiLU(",
    ),
    *("ELU(alpha=1.0)", "LeakyReLU(negative_slope=0.01)", "GELU(approximate='none')"),
)


class Model(torch.nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.conv1 = GATConv(features, 16, heads=4)
        self.conv2 = GATConv(4 * 16, classes)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.conv2(torch.nn.functional.elu(self.conv1(x, edge_index)), edge_index)


def options_of(conv: MessagePassing) -> dict[str, str]:
    name, options = LAYERS[type(conv).__name__]
    other_aggr = "aggr" not in options and conv.aggr not in ("add", "sum")
    is_unusual = any(getattr(conv, option, False) for option in ("improved", "project"))
    has_no_bias = getattr(conv, "bias", True) is None
    if other_aggr or is_unusual or has_no_bias or conv.flow != "source_to_target":
        raise ValueError(f"{conv} has options that no built-in model has: build it in C++")
    values = {option: getattr(conv, option) for option in options}
    if values.get("aggr") == "add":
        values["aggr"] = "sum"
    return {"model": name} | {
        option: str(int(value) if isinstance(value, bool) else value)
        for option, value in values.items()
    }


def convs_of(module: torch.nn.Module) -> list[MessagePassing]:
    if isinstance(module, MessagePassing):
        return [module]
    children = list(module.children())
    plain = repr(module).replace("inplace=True", "").replace(", )", ")")
    if not children and not plain.startswith(PLAIN_MODULES):
        raise ValueError(f"no built-in model has {module}: build it in C++")
    return [conv for child in children for conv in convs_of(child)]


def stack_options(model: BasicGNN) -> dict[str, str]:
    """Of PyG's own GCN, GAT, GraphSAGE and GIN."""
    norm = (model.convs[0].nn if isinstance(model, GIN) else model).norms[0]
    is_pygs = (
        type(norm).__module__.startswith("torch_geometric") or type(norm).__name__ == "Identity"
    )
    is_usual = (
        is_pygs and type(norm).__name__ in NORMS and getattr(norm, "mode", "graph") == "graph"
    )
    if model.act is None or model.act_first or model.norm_kwargs or not is_usual:
        raise ValueError(
            f"no built-in model has the activation and norms of {model}: build it in C++"
        )
    convs_of(model.act)  # Refuses an activation with other settings.
    return {"norm": NORMS[type(norm).__name__]} | ({"jk": model.jk_mode} if model.jk_mode else {})


def metadata_of(model: torch.nn.Module, activation: str) -> dict[str, str]:
    is_a_stack = isinstance(model, BasicGNN)
    convs = convs_of(model.convs if is_a_stack else model)
    options = options_of(convs[0])
    if any(options_of(conv) != options for conv in convs):
        raise ValueError("the layers' options differ, so no built-in model fits: build it in C++")
    if options["model"] == "gin" and not is_a_stack:
        raise ValueError("no built-in model has a GINConv of your own: build it in C++")
    options |= {"activation": activation} | (stack_options(model) if is_a_stack else {})
    for layer, conv in enumerate(convs):
        options[f"layer_{layer}_heads"] = str(getattr(conv, "heads", 1))
    return {f"edgefuse.{name}": value for name, value in options.items()}


def save(tensors: dict[str, Tensor], path: str, metadata: dict[str, str] | None = None) -> None:
    # safetensors refuses tensors that are strided or share memory.
    copies = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    save_file(copies, path, metadata)


def export(model: torch.nn.Module, activation: str, x: Tensor, edge_index: Tensor) -> None:
    """`activation` is the one between the layers, as edgefuse's --activation spells it."""
    model.eval()
    save(model.state_dict(), "model.safetensors", metadata_of(model, activation))
    save({"x": x, "edge_index": edge_index, "output": model(x, edge_index)}, "sample.safetensors")


if __name__ == "__main__":
    export(Model(features=32, classes=7), "elu", torch.randn(50, 32), torch.randint(50, (2, 300)))
