"""Times the CPU's neighbour sampler beside pyg-lib's, on one graph and the same cores.

    sampled_epoch save products.h5
    python benchmarks/sampler.py products.h5 [THREADS ...]

Both give the nodes, edges and edge numbers of batches of 1,024 with fan-out 15,10,5.
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import pyg_lib
import torch

PROGRAM = Path(__file__).resolve().parents[1] / "build/bin/sampled_epoch"


class Peer:
    def __init__(self, file: str) -> None:
        with h5py.File(file) as stored:
            sources, targets = torch.from_numpy(stored["edge_index"][:])
            mask = torch.from_numpy(stored["train_mask"][:])
        self.sources = sources[targets.argsort(stable=True)]
        degrees = targets.bincount(minlength=len(mask))
        self.starts = torch.cat([degrees.new_zeros(1), degrees.cumsum(0)])
        self.train = mask.nonzero().flatten()

    def sample(self, seeds: torch.Tensor) -> int:
        batch = pyg_lib.sampler.neighbor_sample(
            self.starts, self.sources, seeds, [15, 10, 5], csc=True
        )
        return len(batch[0])

    def epoch(self, threads: int) -> tuple[float, int]:
        """Milliseconds and edges a batch. Its op releases the interpreter's lock."""
        batches = self.train[torch.randperm(len(self.train))].split(1024)
        start = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            edges = sum(pool.map(self.sample, batches))
        return 1e3 * (time.perf_counter() - start) / len(batches), edges // len(batches)


def ours(file: str, threads: int) -> tuple[float, int]:
    command = [str(PROGRAM), "sample", file, str(threads)]
    milliseconds, edges = subprocess.check_output(command, text=True).split()
    return float(milliseconds), int(edges)


def main(file: str, counts: list[int]) -> None:
    peer = Peer(file)
    torch.set_num_threads(1)
    peer.epoch(max(counts))
    print(f"| Threads | edgefuse, ms | Edges | pyg-lib {pyg_lib.__version__}, ms | Edges |")
    print("|---|---|---|---|---|")
    for threads in counts:
        cells = (f"{ms:.1f} | {edges}" for ms, edges in (ours(file, threads), peer.epoch(threads)))
        print(f"| {threads} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], [int(word) for word in sys.argv[2:]] or [1, 2])
