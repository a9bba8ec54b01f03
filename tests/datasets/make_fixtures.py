"""Writes the files under fixtures/ with NumPy, SciPy, h5py and PyTorch. The tests need none.

python tests/datasets/make_fixtures.py
"""

from __future__ import annotations

import pickle
import pickletools
import struct
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any
from unittest import mock

import h5py
import numpy as np
import torch
from scipy.io import mmwrite
from scipy.sparse import csr_matrix, save_npz

FIXTURES = Path(__file__).parent / "fixtures"

PYTHON2_MODULES = {
    "numpy._core.multiarray": "numpy.core.multiarray",
    "scipy.sparse._csr": "scipy.sparse.csr",
}


def write(name: str, data: bytes) -> None:
    path = FIXTURES / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def python2_pickle(value: object) -> bytes:
    """The pickle as Python 2 spelled it: one kind of string, and the modules' old names."""
    modern = pickle.dumps(value, protocol=3)
    instructions = list(pickletools.genops(modern))
    ends = [start for _, _, start in instructions[1:]] + [len(modern)]
    result = pickle.PROTO + b"\x02"
    for (opcode, argument, start), end in list(zip(instructions, ends, strict=True))[1:]:
        if opcode.name == "GLOBAL":
            module, name = str(argument).replace("builtins", "__builtin__").split()
            result += pickle.GLOBAL + f"{PYTHON2_MODULES.get(module, module)}\n{name}\n".encode()
        elif isinstance(argument, str):
            result += pickle.SHORT_BINSTRING + bytes([len(argument)]) + argument.encode()
        elif isinstance(argument, bytes):
            result += pickle.BINSTRING + struct.pack("<I", len(argument)) + argument
        else:
            result += modern[start:end]
    return result


def write_planetoid() -> None:
    """Ten nodes. Node i has the features (i, 1, 0, 0) and class i % 3; test.index skips node 7."""
    test_nodes = [9, 6, 8]
    for prefix, nodes in {"": [0, 1], "all": [0, 1, 2, 3, 4, 5], "t": test_nodes}.items():
        features = csr_matrix([[node, 1, 0, 0] for node in nodes], dtype=np.float32)
        labels = np.eye(3, dtype=np.int32)[[node % 3 for node in nodes]]
        write(f"planetoid/ind.tiny.{prefix}x", python2_pickle(features))
        write(f"planetoid/ind.tiny.{prefix}y", python2_pickle(labels))
    graph = {0: [9, 1, 1], 1: [0, 0, 1], 2: [7], 5: [], 7: [2], 9: [0]}
    write("planetoid/ind.tiny.graph", python2_pickle(defaultdict(list, graph)))
    write("planetoid/ind.tiny.test.index", "".join(f"{node}\n" for node in test_nodes).encode())


def write_pickles() -> None:
    matrix = np.array([[0, -1.5, 0], [200, 0, 3]])
    values = {
        "sparse": csr_matrix(matrix),
        "dense": np.asfortranarray(matrix).astype(">f4"),
        "graph": defaultdict(list, {70000: [np.int64(300), -2], 1: []}),
    }
    for name, value in values.items():
        for protocol in range(2, 6):
            write(f"pickles/{name}.{protocol}", pickle.dumps(value, protocol=protocol))
    write("pickles/all_zeros.2", pickle.dumps(csr_matrix((2, 3)), protocol=2))
    write("pickles/too_wide.4", pickle.dumps(csr_matrix((2, 2**40)), protocol=4))
    stray = csr_matrix(matrix)
    stray.indices[0] = 3
    write("pickles/stray_column.4", pickle.dumps(stray, protocol=4))


def write_npz() -> None:
    graph: dict[str, Any] = {
        "x": np.array([[1, 3], [0, 0], [2, 2]], dtype=np.float32),
        "edge_index": np.array([[0, 1], [1, 2], [2, 1], [0, 1]]).T,
        "y": np.array([1, 0, 2]),
        "train_mask": np.array([True, False, True]),
        "val_mask": np.array([False, True, False]),
        "test_mask": np.array([False, False, False]),
    }
    folder = FIXTURES / "npz"
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "stored.npz", **graph)
    np.savez_compressed(folder / "deflated.npz", **graph)
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 1):  # Gives the records of a file above 4 GiB.
        np.savez(folder / "zip64.npz", **graph)

    values = np.array([[0, 1, 2], [3, 100, 127]])
    types = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
    arrays: dict[str, Any] = {
        endian + code: arrange(values).astype(endian + code)
        for code in types
        for endian, arrange in (("<", np.ascontiguousarray), (">", np.asfortranarray))
    }
    np.savez_compressed(folder / "dtypes.npz", **arrays)


def write_other_layouts() -> None:
    """The graph of write_npz(), with its repeated edge as a weight of 2."""
    folder = FIXTURES / "layouts"
    folder.mkdir(exist_ok=True)
    x = np.array([[1, 3], [0, 0], [2, 2]], dtype=np.float32)
    adjacency = csr_matrix(np.array([[0, 2, 0], [0, 0, 1], [0, 1, 0]], dtype=np.float32))
    parts = {
        f"{prefix}_{part}": getattr(matrix, part)
        for prefix, matrix in (("adj", adjacency), ("attr", csr_matrix(x)))
        for part in ("data", "indices", "indptr", "shape")
    }
    names = {
        "class_names": ["a", "bé", "=c"],
        "node_names": np.array(["p", "q", "r"], dtype=object),
    }
    np.savez_compressed(folder / "amazon.npz", labels=[1, 0, 2], **parts, **names)
    save_npz(folder / "csc.npz", adjacency.tocsc())
    mmwrite(folder / "adjacency.mtx", adjacency)
    mmwrite(folder / "x.mtx", x)
    np.save(folder / "x.npy", np.asfortranarray(x).astype(np.float16))
    np.save(folder / "edge_index.npy", np.array([[0, 1], [1, 2], [2, 1]], dtype=np.uint8))
    np.save(folder / "y.npy", ["cat", "ant", "dog"])
    with h5py.File(folder / "h5py.h5", "w") as file:
        file.create_dataset("x", data=x.astype(">f8"), compression="gzip")
        file.update(edge_index=[[0, 1, 2], [1, 2, 1]], y=[1, 0, 2], train_mask=[True, False, True])
        file["ids"] = np.array([b"p", b"qq", b"r"])


def write_odd_hdf5() -> None:
    folder = FIXTURES / "hdf5"
    folder.mkdir(exist_ok=True)
    graph = {"x": np.float32([[1, 3], [0, 0], [2, 2]]), "edge_index": [[0, 1, 2], [1, 2, 1]]}
    with h5py.File(
        folder / "user_block.h5", "w", userblock_size=1024, alignment_interval=16
    ) as file:
        file.update(graph, ids=np.uint64([7, 2**63, 2**64 - 1]))
    with h5py.File(folder / "soft_links.h5", "w") as file:
        file.update(graph, y=[1, 0, 2])
        file["folds/0"] = [True, False, True]
        file["folds/top"] = h5py.SoftLink("/")
        file["train_mask"] = h5py.SoftLink("/folds/0")
        file["stale"] = h5py.SoftLink("/gone")
    with h5py.File(folder / "link_out.h5", "w") as file:
        file.update(graph, other=h5py.ExternalLink("soft_links.h5", "/"))
        file["train_mask"] = h5py.SoftLink("/other/folds/0")
    for name, packed in (("unused_lzf", "notes"), ("used_lzf", "edge_attr")):
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file.update(graph)
            file.create_dataset(packed, data=np.zeros((3, 100)), compression="lzf")
    with h5py.File(folder / "never_written.h5", "w") as file:
        file["edge_index"] = graph["edge_index"]
        file.create_dataset("x", shape=(60_000_000, 1), dtype="i1")


def write_torch_splits() -> None:
    folder = FIXTURES / "torch"
    folder.mkdir(exist_ok=True)
    order = torch.tensor([2, 0, 1, 3])
    torch.save({"train": order[:2], "valid": order[2:3], "test": order[3:]}, folder / "tensors.pt")
    torch.save(
        {"train": np.array([2, 0]), "valid": np.array([1]), "test": [3]}, folder / "arrays.pt"
    )
    torch.save({"train": {"paper": np.array([2, 0])}}, folder / "nested.pt")


if __name__ == "__main__":
    write_planetoid()
    write_pickles()
    write_npz()
    write_other_layouts()
    write_odd_hdf5()
    write_torch_splits()
