"""Tells the user of work that is left to PyTorch."""

import os
import warnings

from torch import fx


class FallbackWarning(UserWarning):
    """Some work runs in PyTorch. The results are the same."""


class FallbackError(RuntimeError):
    """The same, under EDGEFUSE_STRICT=1."""


class RefusalError(Exception):
    """A node cannot be compiled; or without one, a whole program or graph."""

    def __init__(self, node: fx.Node | None, reason: str) -> None:
        super().__init__(reason)
        self.node = node
        self.reason = reason.strip().splitlines()[0] if reason.strip() else "of an unnamed error"


reported: set[str] = set()


def report_fallback(what: str, reason: str) -> None:
    message = f"edgefuse leaves {what} to PyTorch, because {reason}"
    if os.environ.get("EDGEFUSE_STRICT", "") not in ("", "0"):
        raise FallbackError(message)
    warn_once(message)


def warn_once(message: str) -> None:
    if message not in reported:
        reported.add(message)
        warnings.warn(message, FallbackWarning, stacklevel=3)


class ExportError(RuntimeError):
    PREFIX = "the model cannot be exported: "

    def __init__(self, reason: str) -> None:
        super().__init__(self.PREFIX + reason.removeprefix(self.PREFIX))
