"""Checks the syntax of a build's C++ with another compiler, which generates no code.

With --alone, the libraries' sources go one by one, which shows an include that their batch hides.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import COMMON, CONFIG, Build

FLAGS = ["-std=c++20", "-w", "-DFMT_SHARED"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--skip", nargs="*", default=[], help="top-level folders to leave out")
    args = parser.parse_args()

    build = Build(args.build)
    units: list[list[Path]] = []
    for unit in build.units:
        is_skipped = any(unit[0].is_relative_to(CONFIG.parent / name) for name in args.skip)
        if unit[0].suffix == ".cpp" and not is_skipped:
            units += (
                [[file] for file in unit] if args.alone and "tests" not in unit[0].parts else [unit]
            )

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        common = Path(scratch) / "common.h"
        common.write_text("".join(f"#include <{name}>\n" for name in COMMON.split()))
        folders = [flag for flag in build.all_flags if flag.startswith("-isystem")]
        subprocess.run([args.compiler, *FLAGS, *folders, "-xc++-header", common], check=True)

        def passes(unit: list[Path]) -> bool:
            command = [args.compiler, *FLAGS, *build.flags[unit[0]], "-include", str(common)]
            text = "".join(f'#include "{file}"\n' for file in unit).encode()
            return not subprocess.run(
                [*command, "-fsyntax-only", "-xc++", "-"], input=text
            ).returncode

        failures = list(pool.map(passes, units)).count(False)
    print(f"{args.compiler}: errors in {failures} of {len(units)} units")
    return 1 if failures or not units else 0


if __name__ == "__main__":
    sys.exit(main())
