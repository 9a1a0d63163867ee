"""The high-level library. Each call issues basic instructions on scratch space, pass by pass."""

from typing import Any

from ascendlab.language import catalog, unmodelled
from ascendlab.language.adv import (  # noqa: F401
    activations,
    broadcasts,
    fills,
    filters,
    formats,
    functions,
    norm_parts,
    norm_variants,
    padding,
    reductions,
    sequences,
    special,
    top_k,
)
from ascendlab.language.adv.matmul import registration  # noqa: F401
from ascendlab.language.adv.matmul.client import Matmul
from ascendlab.language.adv.matmul.types import MatmulConfig, MatmulType, TCubeTiling
from ascendlab.language.adv.norms import LayerNormTiling, RmsNormTiling
from ascendlab.language.adv.quantisers import AscendQuantConfig as QuantConfig
from ascendlab.language.adv.softmaxes import SoftmaxTiling
from ascendlab.machine.errors import NotModelledError
from ascendlab.wording import commas, tr

_MATMUL = {each.__name__: each for each in (Matmul, MatmulConfig, MatmulType, TCubeTiling)}
globals().update(catalog.exports("adv"), **_MATMUL)
__all__ = [
    "LayerNormTiling",
    "QuantConfig",
    "RmsNormTiling",
    "SoftmaxTiling",
    *_MATMUL,
    *sorted(catalog.exports("adv")),
]


def __getattr__(name: str) -> Any:
    if name.startswith("_") or unmodelled.reason(name):
        raise unmodelled.missing("asc.adv", name, __all__)
    calls = commas([each for each in __all__ if each.islower()])
    message = tr("asc.adv.{name} is not modelled: the library calls here are {calls}.", name=name, calls=calls)
    raise NotModelledError(message)
