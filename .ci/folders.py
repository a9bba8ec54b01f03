"""Checks the layout: each folder includes only those that it may depend on, and stays small."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each may use those before it, except as below.
LIBRARIES = [
    "core",
    "layers",
    "compile",
    "datasets",
    "sampling",
    "train",
    "profile",
    "bench",
    "cli",
]
ONLY = {"compile": {"core"}, "datasets": {"core"}, "sampling": {"core", "datasets"}}
# Likewise within compile/, whose loose files are the public API, which all may use.
STAGES = [
    "ir", "jit", "analysis", "passes", "loop", "fuse", "emit", "program", "inspect", "codegen",
    "run", "tune", "trace", "pipeline", "dispatch", "serve", "export",
]  # fmt: skip
MOST_FILE_PAIRS = 22


def sources(folder: str) -> list[Path]:
    files = sorted((ROOT / folder).rglob("*"))
    return [file for file in files if file.suffix in (".h", ".cpp", ".cu", ".cuh")]


def stray_includes(folder: str, pattern: str, allowed: set[str]) -> Iterator[str]:
    for file in sources(folder):
        for other in sorted(set(re.findall(pattern, file.read_text(), re.M)) - allowed):
            yield f"{file.relative_to(ROOT)}: {folder}/ may not include {other}"


def faults() -> Iterator[str]:
    for place, library in enumerate(LIBRARIES):
        allowed = ONLY.get(library, set(LIBRARIES[:place])) | {library}
        yield from stray_includes(library, r'^#include [<"](?:edgefuse|\.\.)/(\w+)', allowed)
        pairs = Counter(stem.parent for stem in {file.with_suffix("") for file in sources(library)})
        for folder, count in pairs.items():
            if count > MOST_FILE_PAIRS:
                yield f"{folder.relative_to(ROOT)}/ has {count} file pairs: group them by subject"
    for stage in sorted(path.name for path in (ROOT / "compile").iterdir() if path.is_dir()):
        if stage not in STAGES:
            yield f"compile/{stage}/ has no place in STAGES"
            continue
        earlier = set(STAGES[: STAGES.index(stage) + 1])
        yield from stray_includes(
            f"compile/{stage}", r"^#include <edgefuse/compile/(\w+)/", earlier
        )


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
