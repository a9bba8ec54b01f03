"""Times each convolution beside PyG's best mode, and prints a Markdown table.

    python benchmarks/convolutions.py [--graphs 1024] [--program build/bin/convolutions] [LAYER ...]

The model is a linear map, two layers of width 64 with ReLUs, and a linear map to 8 classes, in
fp32. The data is one batch of graphs of 32 nodes, each node with 8 in-edges. An epoch is a training
step, an evaluation pass, and the accuracy read on the host. It exits with 1 if any layer is slower.
"""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import ExitStack

from contenders import HERE, say, script
from pyg_convolution import LAYERS
from turns import Line, Worker


def row(ours: Line, peer: list[Line]) -> str:
    best = min(peer, key=lambda line: line["epoch_ms"])
    cells = [f"`{ours['layer']}`", ours["kernels"], f"{ours['epoch_ms']:.2f}"]
    cells += [f"{best['epoch_ms']:.2f}", best["mode"], f"{best['epoch_ms'] / ours['epoch_ms']:.2f}"]
    return f"| {' | '.join(map(str, [*cells, ours['peak_mib'], best['peak_mib']]))} |"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("layers", nargs="*", default=list(LAYERS))
    parser.add_argument("--graphs", type=int, default=1024)
    parser.add_argument("--program", default=str(HERE.parent / "build/bin/convolutions"))
    args = parser.parse_args()
    env = {"TORCHINDUCTOR_COMPILE_THREADS": "1", **os.environ}
    ours = [args.program, f"--graphs={args.graphs}", *args.layers]
    with ExitStack() as stack:
        peers = {n: Worker(script("pyg_convolution.py", n, args.graphs), env) for n in args.layers}
        for peer in peers.values():
            stack.callback(peer.stop)
        Worker(ours).exit_status()  # fills the kernel cache meanwhile
        for layer, peer in peers.items():
            peer.wait()
            say(f"PyG has compiled {layer}")
        timed = Worker(ours)
        if timed.exit_status() != 0:
            sys.exit(f"{args.program} failed")
        print("| Layer | Kernels | Epoch, ms | PyG, ms | Its mode | Speed-up | MiB | PyG, MiB |")
        print("|---|---:|---:|---:|---|---:|---:|---:|")
        met = True
        for line in timed.lines:
            peer = peers[line["layer"]]
            peer.take_turn()
            say(f"{line['layer']}: {peer.lines}")
            print(row(line, peer.lines) if peer.lines else "PyG failed", flush=True)
            met &= min((p["epoch_ms"] for p in peer.lines), default=0) >= line["epoch_ms"]
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
