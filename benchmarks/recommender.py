"""Scores the default recommender beside popularity and a rank-20 SVD, on one split.

    python benchmarks/recommender.py [RATINGS]

RATINGS has a user and an item at the start of each line, and no header, as MovieLens's u.data has.
Without it, the shoppers are generated. It exits with 1 unless edgefuse has the best recall@20.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

K = 20
Pairs = NDArray[np.int64]


def shoppers(rng: np.random.Generator, users: int = 3000, items: int = 2000) -> Pairs:
    """Each has two of 16 tastes, buys outside them one time in five, and likes best-sellers."""
    kinds, appeal = rng.integers(16, size=items), rng.lognormal(size=items)
    pairs: list[tuple[int, int]] = []
    for user in range(users):
        liked = appeal * np.isin(kinds, rng.choice(16, 2, replace=False))
        chances = 0.8 * liked / liked.sum() + 0.2 * appeal / appeal.sum()
        count = min(5 + int(rng.lognormal(2.3, 0.7)), 100)
        pairs += [(user, item) for item in rng.choice(items, count, replace=False, p=chances)]
    return np.array(pairs)


def from_edgefuse(program: str, train: Pairs, shape: tuple[int, int], flags: list[str]) -> Pairs:
    with tempfile.TemporaryDirectory() as folder:
        table, model, out = (f"{folder}/{name}" for name in ("train.csv", "model.h5", "top.csv"))
        np.savetxt(table, train, "%d", ",", header="user_id,item_id", comments="")
        task = ["--task", "link", "--split-shares", "0.95,0.05,0", "--out", model, *flags]
        subprocess.run([program, "train", "--edges", table, *task], check=True)
        top = ["--checkpoint", model, "--top-k", str(K), "--out", out]
        subprocess.run([program, "predict", "--edges", table, *top], check=True)
        users, ranks, items = np.loadtxt(out, int, delimiter=",", skiprows=1, usecols=range(3)).T
    ranked = np.full((shape[0], K), -1)
    ranked[users, ranks - 1] = items
    return ranked


def recall(ranked: Pairs, test: Pairs) -> float:
    users, items = test.T
    found = np.bincount(users, (ranked[users] == items[:, None]).any(1))
    wanted = np.bincount(users)
    return float((found[wanted > 0] / wanted[wanted > 0]).mean())


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ratings", nargs="?")
    parser.add_argument("--program", default=str(Path(__file__).parents[1] / "build/bin/edgefuse"))
    parser.add_argument("--flags", default="", help="more flags for train")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    pairs = np.loadtxt(args.ratings, int, usecols=(0, 1)) if args.ratings else shoppers(rng)
    pairs = rng.permutation(np.unique(pairs, axis=0))
    test, train = np.split(pairs, [len(pairs) // 10])
    shape = pairs[:, 0].max() + 1, pairs[:, 1].max() + 1
    bought = csr_array((np.ones(len(train)), tuple(train.T)), shape)
    left, values, right = svds(bought, K, random_state=0)

    def best_new(scores: NDArray[np.float64]) -> Pairs:
        return np.argsort(np.where(bought.toarray() > 0, np.inf, -scores))[:, :K]

    recalls = {
        "edgefuse": recall(from_edgefuse(args.program, train, shape, args.flags.split()), test),
        "SVD": recall(best_new(left * values @ right), test),
        "popularity": recall(best_new(bought.sum(0)), test),
    }
    print(", ".join(f"{name} {value:.3f}" for name, value in recalls.items()))
    return int(recalls["edgefuse"] < max(recalls.values()))


if __name__ == "__main__":
    sys.exit(main())
