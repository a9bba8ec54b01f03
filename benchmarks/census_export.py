"""Exports each case of the census, and runs it from C++ on a graph of another size.

    python benchmarks/census_export.py [PATTERN ...]

The status is 1 if a file gives other outputs than PyTorch. A case that is refused is only listed.
"""

import fnmatch
import os
import runpy
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import edgefuse
import torch
from census import relative_error
from census_cases import CASES, Case
from edgefuse.exporting import bound_to, outputs_in, tensors_in
from safetensors.torch import load_file, save_file

HERE = Path(__file__).resolve().parent
PROGRAM = HERE.parent / "build/bin/run_exported"


def outcome(case: Case, larger: Case, folder: Path) -> tuple[str, str]:
    torch.manual_seed(0)
    model, example, other = case.constructor().eval(), case.inputs(), larger.inputs()
    file, given, computed = (folder / f"{name}.safetensors" for name in ("model", "in", "out"))
    try:
        edgefuse.export(model, example, file)
    except edgefuse.ExportError as error:
        return "refused", str(error)
    inputs = tensors_in(dict(bound_to(model, other).arguments))
    save_file({name: x.clone().contiguous() for name, x in inputs.items()}, given)
    run = subprocess.run([PROGRAM, file, given, computed], capture_output=True, text=True)
    if run.returncode:
        return "fails", run.stderr.strip()
    expected, actual = outputs_in(model(*other)), load_file(computed)
    error_size = relative_error([actual[name] for name in expected], list(expected.values()))
    return "agrees" if error_size <= 1e-5 else "differs", f"{error_size:.1e}"


def main(patterns: list[str]) -> int:
    os.environ["CENSUS_MORE_ROWS"] = "20"
    larger: dict[str, Any] = runpy.run_path(str(HERE / "census_cases.py"))["CASES"]
    counts: Counter[str] = Counter()
    for name, case in CASES.items():
        if not any(fnmatch.fnmatch(name, pattern) for pattern in patterns):
            continue
        with tempfile.TemporaryDirectory() as folder:
            kind, detail = outcome(case, larger[name], Path(folder))
        counts[kind] += 1
        print(f"{name:36} {kind:8} {detail[:220]}", flush=True)
    print(dict(counts))
    return 1 if counts["fails"] or counts["differs"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["*"]))
