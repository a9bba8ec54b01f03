"""Compiles the C++ blocks of the README and the manual, against installed headers.

    python3 .ci/docs.py PREFIX/include

Each block is the body of a function. docs_context.h declares what blocks take for granted.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent


def blocks() -> Iterator[str]:
    for page in [HERE.parent / "README.md", *sorted(HERE.parent.glob("docs/*.md"))]:
        text = page.read_text()
        for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.M | re.S):
            line = text.count("\n", 0, block.start(1)) + 1
            yield f'#line {line} "{page.relative_to(HERE.parent)}"\n{block[1]}'


def main(headers: str) -> int:
    functions = [f"void block_{number}() {{\n{body}}}\n" for number, body in enumerate(blocks())]
    command = ["g++", "-std=c++20", "-fsyntax-only", "-xc++", "-", "-I", headers]
    command += ["-include", str(HERE / "docs_context.h")]
    print(f"compiling {len(functions)} blocks")
    return subprocess.run(command, input="".join(functions), text=True, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
