"""Measures the best that a device does through torch, and prints it as a JSON line.

That is its copy bandwidth, its rate of matrix products at each precision, and on a GPU the time
to replay a graph of one kernel and wait for it.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

import torch
from rows import PRECISIONS
from turns import pause

SECONDS_A_PROBE = 0.2


def best_seconds(action: Callable[[], object], device: str) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS_A_PROBE
    while len(times) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        action()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def cache_bytes(device: str) -> int:
    """The size of the last-level cache."""
    if device == "cuda":
        return int(torch.cuda.get_device_properties(0).L2_cache_size)
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return 1024 * max((int(size.read_text().strip().rstrip("K")) for size in sizes), default=0)


def copy_rate(device: str) -> float:
    """Bytes read plus bytes written, a second."""
    source = torch.ones(2**29 if device == "cuda" else 2**27, device=device)
    target = torch.empty_like(source)
    return float(2 * source.nbytes / best_seconds(lambda: target.copy_(source), device))


def product_rate(device: str, precision: str) -> float:
    torch.set_float32_matmul_precision("highest" if precision == "fp32" else "high")
    size = 8192 if device == "cuda" else 2048
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    a, b = torch.rand(2, size, size, device=device, dtype=dtype)
    # Each library has an operand layout that it favours.
    products = [lambda: a @ b, lambda: a @ b.T]
    if device == "cpu" and torch.backends.mkldnn.is_available():
        # MKL leaves AVX-512 unused on some processors, and oneDNN does not.
        left, right = a.to_mkldnn(), b.to_mkldnn()
        products.append(lambda: torch.nn.functional.linear(left, right))
    return 2 * size**3 / min(best_seconds(product, device) for product in products)


def launch_seconds() -> float:
    counter = torch.zeros(1, device="cuda")
    counter.add_(1)  # Loads the kernel before the capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        counter.add_(1)
    return best_seconds(graph.replay, "cuda")


def hardware(device: str) -> str:
    if device == "cuda":
        return str(torch.cuda.get_device_name())
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'an unknown CPU'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=PRECISIONS, required=True)
    parser.add_argument("--take-turns", action="store_true", help="see turns.py")
    args = parser.parse_args()
    device = args.device
    line = {"hardware": hardware(device), "cache_bytes": cache_bytes(device)}
    if args.take_turns:
        pause()
    line["launch_s"] = launch_seconds() if device == "cuda" else 0
    line["bytes_per_s"] = copy_rate(device)
    line["flops_per_s"] = {name: product_rate(device, name) for name in PRECISIONS[device]}
    print(json.dumps(line), flush=True)
    if args.take_turns:
        pause()


if __name__ == "__main__":
    main()
