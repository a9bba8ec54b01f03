"""Loads the C++ library, and passes tensors to it and back with no copy."""

import ctypes
import functools
import importlib
from pathlib import Path
from typing import Any

import torch

CUDA = (torch.version.cuda or "").split(".")[0]


def load() -> tuple[Any, str | None]:
    """The module for torch's CUDA, or else the one for the CPU and why it has no GPU."""
    try:
        packages = Path(torch.__file__).parent.parent
        for name in f"libcublasLt.so.{CUDA}", "libcusparse.so.12", f"libnvrtc.so.{CUDA}":
            for path in packages.glob(f"nvidia/*/lib/{name}"):  # torch's own copies.
                ctypes.CDLL(str(path))
        return importlib.import_module(f"edgefuse.cuda{CUDA}._native"), None
    except ModuleNotFoundError:
        problem = f"edgefuse was not built for torch's CUDA ({torch.version.cuda})"
    except (ImportError, OSError) as error:
        problem = f"its module for CUDA cannot be loaded: {error}"
    return importlib.import_module("edgefuse.cpu._native"), problem


ef, gpu_problem = load()
DTYPES = {getattr(torch, name): dtype for name, dtype in ef.DType.__members__.items()}


def computed(dtype: Any) -> Any:
    """The dtype that an op on it works in."""
    return ef.DType.float32 if dtype in (ef.DType.float16, ef.DType.bfloat16) else dtype


def device_problem(device: torch.device) -> str | None:
    """Why we cannot run there, or None."""
    if device.type not in ("cpu", "cuda"):
        return f"edgefuse does not run on {device.type}"
    if device.type == "cuda" and gpu_problem:
        return gpu_problem
    try:
        device_of(device)
    except ef.Error as error:
        return str(error)
    return None


@functools.cache
def device_of(device: torch.device) -> Any:
    if device.type == "cpu":
        return ef.Device.cpu()
    ours = ef.Device.cuda(device.index)
    # Two caches of one GPU's memory would starve each other.
    allocate = functools.partial(torch.cuda.caching_allocator_alloc, device=device)
    ef.allocate_with(ours, allocate, torch._C._cuda_cudaCachingAllocator_raw_delete)
    return ours


def setting_for(device: torch.device, precision: Any) -> Any:
    stream = 0 if device.type == "cpu" else torch._C._cuda_getCurrentRawStream(device.index)
    return ef.Setting(device_of(device), stream, precision, torch.get_num_threads())


def borrow(x: torch.Tensor, seldom_changes: bool = False) -> Any:
    """It does not keep the memory alive."""
    device = device_of(x.device)
    return ef.borrow(x.data_ptr(), x.shape, x.stride(), DTYPES[x.dtype], device, seldom_changes)


def to_torch(x: Any) -> torch.Tensor:
    return torch._C._from_dlpack(ef.to_dlpack(x))
