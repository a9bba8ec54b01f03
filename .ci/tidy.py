"""Runs clang-tidy on C++ and CUDA files, with flags translated from those of g++ and nvcc."""

from __future__ import annotations

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"
CUDA_SUFFIXES = (".cu", ".cuh")
# The flags that change what the code means. Many of the rest are unknown to clang.
MEANINGFUL = re.compile(r"-(D|U|I|isystem|m(arch=|avx|fma|sse|f16c))")


# Parsing these takes a third of the time, so they are parsed once.
COMMON = "algorithm filesystem functional map memory optional set string vector fmt/format.h"


def meaningful_flags(command: str) -> list[str]:
    """Each is one word, so that the flags of several commands can be merged."""
    words = shlex.split(re.sub(r"(?<= -isystem)[ =]", "", command))
    return [word for word in words if MEANINGFUL.match(word)]


def sources_in(file: Path) -> list[Path]:
    """The file itself, or for one that CMake wrote for a unity build, those that it includes."""
    if file.parent.name != "Unity":
        return [file.resolve()]
    return [Path(name).resolve() for name in re.findall(r'#include "(.+)"', file.read_text())]


class Build:
    """What a build folder says about how to compile each file."""

    def __init__(self, folder: Path) -> None:
        entries = json.loads((folder / "compile_commands.json").read_text())
        self.units = [sources_in(Path(entry["file"])) for entry in entries]
        self.flags = {
            source: meaningful_flags(entry["command"])
            for entry, unit in zip(entries, self.units, strict=True)
            for source in unit
        }
        # For headers, and sources that only another configuration compiles.
        self.all_flags = list(dict.fromkeys(f for flags in self.flags.values() for f in flags))
        cache = (folder / "CMakeCache.txt").read_text()
        nvcc = re.search(r"^CMAKE_CUDA_COMPILER:\w+=(.+)$", cache, re.MULTILINE)
        has_cuda = any(file.suffix == ".cu" for file in self.flags)
        self.toolkit = Path(nvcc[1]).resolve().parent.parent if nvcc and has_cuda else None

    def can_parse(self, file: Path) -> bool:
        """Without the toolkit, a source that the build leaves out may need CUDA's headers."""
        plain_header = file.suffix == ".h" and "cuda" not in file.parent.name
        return self.toolkit is not None or file in self.flags or plain_header

    def clang_flags(self, file: Path) -> list[str]:
        flags = ["-std=c++20", *self.flags.get(file, self.all_flags)]
        if file.suffix not in CUDA_SUFFIXES:
            return ["-xc++", *flags]
        # The host pass parses kernels and device functions too. CUDA 13 moved CUB to cccl/.
        cuda = ["-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={self.toolkit}"]
        return [*cuda, f"-isystem{self.toolkit}/include/cccl", *flags]


def precompiled_kind(file: Path, flags: list[str]) -> tuple[str, ...] | None:
    """The flags that a precompiled header must share with the file; None if it can have none."""
    if file.suffix != ".cpp" or any(flag.startswith("-m") for flag in flags):
        return None
    return tuple(f for f in flags if f == "-DFMT_SHARED" or "GTEST_HAS" in f)


def precompile(kind: tuple[str, ...], stem: Path, build: Build) -> list[str]:
    """Gives the flags that use it."""
    names = COMMON.split() + (["gtest/gtest.h"] if any("GTEST" in flag for flag in kind) else [])
    header, output = stem.with_suffix(".h"), stem.with_suffix(".pch")
    header.write_text("".join(f"#include <{name}>\n" for name in names))
    folders = [flag for flag in build.all_flags if flag.startswith("-isystem")]
    flags = ["-std=c++20", *kind, *folders]
    command = ["clang++-22", "-xc++-header", "-fpch-instantiate-templates", *flags]
    subprocess.run([*command, header, "-o", output], check=True)
    return ["-include-pch", str(output)]


def tidy(file: Path, flags: list[str], *options: str) -> subprocess.CompletedProcess[str]:
    command = ["clang-tidy-22", "--quiet", f"--config-file={CONFIG}", *options, str(file)]
    return subprocess.run([*command, "--", *flags], capture_output=True, text=True, check=False)


def is_clean(unit: list[Path], own_flags: list[str]) -> bool:
    """Checks sources as one text, and so their headers once: about eight times as fast."""
    with tempfile.NamedTemporaryFile(suffix=".cpp") as joined:
        joined.write(b"".join(file.read_bytes() for file in unit))
        joined.flush()
        folders = sorted({f"-iquote{file.parent}" for file in unit})
        flags = [*own_flags, *folders]
        # Includes recur in that text, and clang-format allows no repeat within a file.
        result = tidy(Path(joined.name), flags, "--checks=-readability-duplicate-include")
        return result.returncode == 0


def suspects(
    files: list[Path], build: Build, pool: ThreadPoolExecutor, scratch: Path
) -> list[Path]:
    """The files that must be checked alone: all but those of a unity build's clean units."""
    units = [[file for file in unit if file in files] for unit in build.units]
    units = [unit for unit in units if len(unit) > 1]
    verdicts = pool.map(is_clean, units, commands_for([unit[0] for unit in units], build, scratch))
    cleared = {file for unit, clean in zip(units, verdicts, strict=True) if clean for file in unit}
    return [file for file in files if file not in cleared]


def commands_for(files: list[Path], build: Build, scratch: Path) -> list[list[str]]:
    """Each file's flags."""
    headers: dict[tuple[str, ...], list[str]] = {}
    commands = []
    for file in files:
        flags = build.clang_flags(file)
        if (kind := precompiled_kind(file, flags)) is not None:
            if kind not in headers:
                headers[kind] = precompile(kind, scratch / str(len(headers)), build)
            flags += headers[kind]
        commands.append(flags)
    return commands


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()

    build = Build(args.build)
    files = []
    for file in args.files:
        if build.can_parse(file.resolve()):
            files.append(file.resolve())
        else:
            print(f"not checked, as this build has no CUDA: {file}")

    failures = 0
    seen: set[str] = set()  # A finding in a header comes once for each source that includes it.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        alone = suspects(files, build, pool, Path(scratch))
        for result in pool.map(tidy, alone, commands_for(alone, build, Path(scratch))):
            if result.returncode == 0:
                continue
            failures += 1
            report = result.stdout or result.stderr
            for finding in re.split(r"^(?=.*:\d+:\d+: error: )", report, flags=re.MULTILINE):
                if finding not in seen:
                    seen.add(finding)
                    print(finding, end="", flush=True)
    print(f"clang-tidy: findings in {failures} of {len(files)} files; {len(alone)} checked alone")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
