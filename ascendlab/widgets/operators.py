"""The controls of each operator's explorer, and the launches behind them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ascendlab import kernels
from ascendlab.launch import Device, Run
from ascendlab.machine.dtypes import Array
from ascendlab.widgets.controls import control_for
from ascendlab.widgets.explorer import Explorer
from ascendlab.wording import commas, tr

_TILES = ["auto", *(2**power for power in range(7, 16))]
_SCRATCH = ["auto", *(size for power in range(8, 17) for size in (2**power, 3 * 2 ** (power - 1)))]
_TYPES, _VERSIONS = ["float32", "float16"], ["mended", "original"]

_BASES = ["auto", 16, 32, 64, 128, 256]
_PRODUCT = {
    "M": (200, range(1, 1025)), "N": (300, range(1, 1025)), "K": (160, range(1, 1025)), "cores": 4, "base_m": _BASES,
    "base_n": _BASES, "base_k": (64, _BASES), "buffers": (2, [1, 2]), "dtype": ["float16", "float32", "int8"],
}  # fmt: skip
_ON_THE_CUBE = ("matmul", "matmul_relu", "attention")

_SETTINGS: dict[str, dict[str, Any]] = {
    "matmul": _PRODUCT, "matmul_relu": _PRODUCT | {"slots": (2, [1, 2, 3, 4])},
    "attention": {
        "n": (128, range(1, 1025)), "d": (64, range(1, 257)), "cores": 2, "block_q": (64, _BASES[1:-1]),
        "block_k": (64, _BASES[1:]), "causal": [False, True],
    },
    "add": {
        "n": (20_003, range(1, 200_001)), "cores": 8, "tile": (512, _TILES), "buffers": (2, [1, 2, 3, 4]),
        "dtype": _TYPES,
    },
    "cos": {
        "n": (16_384, range(16, 65_537, 16)), "cores": 8, "tile": (512, _TILES), "buffers": (2, [1, 2]),
        "scratch_bytes": _SCRATCH, "dtype": _TYPES, "version": _VERSIONS,
    },
    "hypot_grad": {
        "n": (50_001, range(1, 200_001)), "cores": 8, "tile": _TILES[:7], "buffers": (2, [1, 2]), "dtype": _TYPES,
        "version": _VERSIONS,
    },
    "sscal": {
        "n": (100_003, range(1, 400_001)), "cores": 2, "tile": _TILES, "buffers": (2, [1, 2]), "dtype": _TYPES,
        "version": _VERSIONS, "wait_for_store": [True, False],
    },
    "layernorm": {
        "S": (32, range(1, 129)), "B": (2, range(1, 9)), "h": (16, range(1, 513)), "cores": 2,
        "scratch_bytes": (1536, _SCRATCH), "buffers": (2, [1, 2]), "dtype": _TYPES, "version": _VERSIONS,
    },
    "rmsnorm": {
        "S": (64, range(1, 321)), "B": (1, range(1, 5)), "h": (64, range(1, 513)), "cores": 1,
        "scratch_bytes": (6144, _SCRATCH), "buffers": (2, [1, 2]), "dtype": _TYPES, "basic_block": [False, True],
    },
    "softmax": {
        "h": (300, range(1, 60_001)), "S": (24, range(1, 65)), "cores": 4, "tile": (1024, _TILES[:8]),
        "buffers": (2, [1, 2]), "dtype": _TYPES,
    },
}  # fmt: skip
_TUNES_ORIGINAL = {"sscal": ("cores", "buffers", "wait_for_store"), "layernorm": ("cores", "scratch_bytes")}
_DATA = ("n", "B", "S", "h", "M", "N", "K", "d", "causal", "dtype", "version")


def _applies(operator: str, name: str, settings: dict[str, Any]) -> bool:
    if settings.get("version") == "original":
        return name in (*_DATA, *_TUNES_ORIGINAL.get(operator, ("cores",)))
    return name != "wait_for_store"


def _inputs(operator: str, settings: dict[str, Any]) -> list[Any]:
    rng = np.random.default_rng(0)

    def draw(*size: int) -> Array:
        return (4 * rng.random(size, np.float32) - 2).astype(settings.get("dtype", "float16"))

    if operator == "attention":
        return [*(draw(settings["n"], settings["d"]) for _ in "qkv"), settings["causal"]]
    if operator in _ON_THE_CUBE:
        # Eighths add up exactly. Other sums that nearly cancel would differ from NumPy's by their rounding alone.
        shapes = (settings["M"], settings["K"]), (settings["K"], settings["N"])
        return [(rng.integers(-16, 17, shape) / 8).astype(settings["dtype"]) for shape in shapes]
    shape = (settings.get("B", 1), settings["S"], settings["h"]) if "h" in settings else (settings["n"],)
    x = draw(*shape)
    if operator == "hypot_grad":
        y = draw(*shape)
        return [x, y, np.hypot(x, y), draw(*shape)]
    others: list[Any] = [shape] if operator == "add" else [shape[-1:]] * {"layernorm": 2, "rmsnorm": 1}.get(operator, 0)
    return [x, 2.5] if operator == "sscal" else [x, *(draw(*each) for each in others)]


def _launch(operator: str, **settings: Any) -> tuple[Run, dict[str, Array]]:
    module, inputs = getattr(kernels, operator), _inputs(operator, settings)
    expected = module.expected(*inputs)
    tuning = {
        name: value
        for name, value in settings.items()
        if name not in _DATA and value != "auto" and _applies(operator, name, settings)
    }
    entry = module.run_original if settings.get("version") == "original" else module.run
    return entry(*inputs, **tuning), expected


def operator_explorer(operator: str, views: Sequence[str] | None, starts: dict[str, Any]) -> Explorer:
    if operator not in _SETTINGS:
        raise ValueError(
            tr("There is no operator {name!r}; choose from {names}.", name=operator, names=commas(list(_SETTINGS)))
        )
    settings = dict(_SETTINGS[operator])
    most = Device.current().chip.kinds["cube" if operator in _ON_THE_CUBE else "vector"].cores
    settings["cores"] = min(settings["cores"], most), range(1, most + 1)
    for name, first in starts.items():
        if name not in settings:
            raise TypeError(
                tr(
                    "The explorer of {operator} has no setting {name!r}; it has {settings}.",
                    operator=operator, name=name, settings=commas(list(settings)),
                )
            )  # fmt: skip
        settings[name] = first, settings[name][1] if isinstance(settings[name], tuple) else settings[name]
    first = ["passes", "cores"] if "B" in settings else ["cores", "load"] if operator == "hypot_grad" else ["cores"]
    usual = [
        *(["tiles", "memories", "fractals", "traffic", "roofline"] if operator in _ON_THE_CUBE else [*first, "UB"]),
        "timeline",
        "inspect",
    ]
    controls = {name: control_for(name, setting) for name, setting in settings.items()}
    return Explorer(operator, partial(_launch, operator), controls, views or usual, partial(_applies, operator))
