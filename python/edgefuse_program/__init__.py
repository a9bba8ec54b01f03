"""Starts the edgefuse program. It is a package of its own, so that torch need not be imported."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("edgefuse")
    if not program.exists():
        sys.exit("edgefuse: this package was built with EDGEFUSE_TRAINING=OFF, and has no program")
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["edgefuse", *sys.argv[1:]])
