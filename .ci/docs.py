"""Compiles the C++ blocks of the README and the manual, against an installed package.

    python3 .ci/docs.py PREFIX

A block is a program, a struct, or else the body of a function.
docs_context.h declares what blocks take for granted.
The libraries must export all that the blocks, and the headers' inline functions, call.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent


def blocks() -> Iterator[str]:
    for page in [HERE.parent / "README.md", *sorted(HERE.parent.glob("docs/*.md"))]:
        text = page.read_text()
        for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.M | re.S):
            line = text.count("\n", 0, block.start(1)) + 1
            yield f'#line {line} "{page.relative_to(HERE.parent)}"\n{block[1]}'


def as_definition(block: str, number: int) -> str:
    if "int main()" in block or re.match(r".*\nstruct ", block):
        return block
    return f"void block_{number}() {{\n{block}}}\n"


def symbols(*arguments: str | Path) -> set[str]:
    listing = subprocess.check_output(["nm", "-P", *arguments], text=True)
    return set(re.findall(r"^(_ZN[KOR]*8edgefuse\w+)(?:@@EDGEFUSE)? ", listing, re.M))


def main(prefix: Path) -> int:
    functions = [as_definition(block, number) for number, block in enumerate(blocks())]
    print(f"compiling {len(functions)} blocks")
    with tempfile.NamedTemporaryFile(suffix=".o") as compiled:
        command = ["g++", "-std=c++20", "-fkeep-inline-functions", "-c", "-o", compiled.name]
        command += ["-I", str(prefix / "include"), "-include", str(HERE / "docs_context.h")]
        if subprocess.run([*command, "-xc++", "-"], input="".join(functions), text=True).returncode:
            return 1
        called = symbols("--undefined-only", compiled.name)
    missing = called - symbols("--dynamic", "--defined-only", *prefix.glob("lib*/libedgefuse*.so"))
    for symbol in sorted(missing):
        print(f"not exported, as cmake/exports.cmake decides: {symbol}")
    return 1 if missing or not called else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
