"""Checks that each library folder includes only the folders that it may depend on."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each may use those before it, except as below.
ORDER = ["core", "layers", "compile", "datasets", "sampling", "train", "profile", "cli"]
ONLY = {"compile": {"core"}, "datasets": {"core"}, "sampling": {"core", "datasets"}}


def faults() -> Iterator[str]:
    for place, folder in enumerate(ORDER):
        allowed = ONLY.get(folder, set(ORDER[:place])) | {folder}
        for file in sorted((ROOT / folder).rglob("*")):
            if file.suffix not in (".h", ".cpp", ".cu", ".cuh"):
                continue
            used = re.findall(r'^#include [<"](?:edgefuse|\.\.)/(\w+)', file.read_text(), re.M)
            for other in sorted(set(used) - allowed):
                yield f"{file.relative_to(ROOT)}: {folder}/ may not include {other}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
