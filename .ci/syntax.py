"""Checks the syntax of a build's C++ sources with another compiler, which generates no code."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import meaningful_flags


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    entries = json.loads((args.build / "compile_commands.json").read_text())
    units = [entry for entry in entries if re.search(r"(?<!\.hxx)\.c(pp|xx)$", entry["file"])]

    def passes(unit: dict[str, str]) -> bool:
        flags = ["-std=c++20", "-fsyntax-only", "-w", *meaningful_flags(unit["command"])]
        return subprocess.run([args.compiler, *flags, unit["file"]], check=False).returncode == 0

    with ThreadPoolExecutor(args.jobs) as pool:
        failures = list(pool.map(passes, units)).count(False)
    print(f"{args.compiler}: errors in {failures} of {len(units)} units")
    return 1 if failures or not units else 0


if __name__ == "__main__":
    sys.exit(main())
