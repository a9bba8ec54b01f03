"""Lets processes start and compile together, yet measure one at a time.

A worker calls pause() when it is ready to measure, prints JSON lines on its turn, and calls
pause() again, so that its slow exit disturbs no other worker's turn.
"""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
from typing import Any

Line = dict[str, Any]

PAUSED = "paused"


def pause() -> None:
    print(f"\n{PAUSED}", flush=True)
    sys.stdin.readline()


class Worker:
    """A process that prints JSON lines, and may pause."""

    def __init__(self, command: list[str], env: dict[str, str] | None = None) -> None:
        self.lines: list[Line] = []
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env
        )

    def wait(self) -> None:
        """Gathers its lines until it pauses or ends."""
        assert self._process.stdout
        for text in self._process.stdout:
            if text.strip() == PAUSED:
                return
            if text.startswith('{"'):
                self.lines.append(json.loads(text))

    def take_turn(self) -> None:
        """Lets it measure, unless it has already reported an error or died."""
        assert self._process.stdin
        if self.lines or self._process.poll() is not None:
            return
        with contextlib.suppress(BrokenPipeError):
            print(file=self._process.stdin, flush=True)
        self.wait()

    def dismiss(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()

    def exit_status(self) -> int:
        self.dismiss()
        self.wait()
        return self._process.wait()

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()
