"""The settings that a user gives the back end."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from .native import ef


@dataclass(frozen=True)
class Options:
    """As CompileOptions in C++."""

    mode: str = "captured"
    opt_level: int = 3
    prune: bool = True
    sparse_features: bool = True
    dump: str = ""
    backend: str = "generated"

    @staticmethod
    def of(mode: str | None, options: dict[str, Any] | None) -> "Options":
        given: dict[str, Any] = ({} if mode is None else {"mode": mode}) | (options or {})
        known = [field.name for field in fields(Options)]
        for name in given:
            if name not in known:
                raise ValueError(f"edgefuse has no option {name!r}; it has {', '.join(known)}")
        made = Options(**given)
        for name, kind in (("opt_level", int), ("prune", bool), ("sparse_features", bool)):
            if not isinstance(value := getattr(made, name), kind):
                wanted = "a bool" if kind is bool else "an integer"
                raise ValueError(f"the option {name} takes {wanted}, and not {value!r}")
        if made.mode == "eager":
            raise ValueError("for eager mode, call the model itself")
        if made.backend not in ("generated", "replay"):
            raise ValueError(f"backend is 'generated' or 'replay', and not {made.backend!r}")
        try:
            ef.Function(made.native([]))
        except ef.Error as error:
            raise ValueError(str(error)) from None
        return made

    def native(self, named_sizes: Sequence[Sequence[str]]) -> Any:
        options = ef.Options(self.mode, self.sparse_features, self.backend == "replay")
        options.opt_level, options.prune, options.dump = self.opt_level, self.prune, str(self.dump)
        options.named_sizes = named_sizes
        return options
