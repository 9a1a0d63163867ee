"""The high-level library. Each call issues basic instructions on scratch space, pass by pass."""

from typing import Any

from ascendlab.language import unmodelled
from ascendlab.language.adv.functions import cos, erf, gelu, log, sigmoid, sinh, tanh
from ascendlab.language.adv.norms import LayerNormTiling, RmsNormTiling, layernorm, rmsnorm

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
    raise unmodelled.missing("asc.adv", name, __all__)
