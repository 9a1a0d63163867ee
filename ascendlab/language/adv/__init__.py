"""The high-level library. Each call issues basic instructions on scratch space, pass by pass."""

from typing import Any

from ascendlab.language import unmodelled
from ascendlab.language.adv.functions import cos, erf, gelu, log, sigmoid, sinh, tanh
from ascendlab.language.adv.norms import LayerNormTiling, RmsNormTiling, layernorm, rmsnorm
from ascendlab.machine.errors import NotModelledError

__all__ = [
    "LayerNormTiling",
    "RmsNormTiling",
    "cos",
    "erf",
    "gelu",
    "layernorm",
    "log",
    "rmsnorm",
    "sigmoid",
    "sinh",
    "tanh",
]


def __getattr__(name: str) -> Any:
    if name.startswith("_") or name in unmodelled.REASONS:
        raise unmodelled.missing("asc.adv", name, __all__)
    calls = ", ".join(each for each in __all__ if each.islower())
    raise NotModelledError(f"asc.adv.{name} is not modelled: the library calls here are {calls}.")
