"""The controls of each operator's explorer, and the launches behind them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import ipywidgets
import numpy as np

from ascendlab import kernels
from ascendlab.launch import Device, Run
from ascendlab.machine.dtypes import Array
from ascendlab.widgets.explorer import Explorer

_LABELS = {
    "n": "length", "h": "H", "scratch_bytes": "scratch", "tile_rows": "rows a tile", "basic_block": "basic block",
}  # fmt: skip
_TILES = ["auto", *(2**power for power in range(7, 16))]
_SCRATCH = ["auto", *(size for power in range(8, 17) for size in (2**power, 3 * 2 ** (power - 1)))]
_TYPES, _VERSIONS = ["float32", "float16"], ["mended", "original"]

_SETTINGS: dict[str, dict[str, Any]] = {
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
_DATA = ("n", "B", "S", "h", "dtype", "version")


def control_for(name: str, setting: Any) -> Any:
    """A slider for numbers, a tick box for truth values, and a menu for the rest."""
    first, choices = (
        setting
        if isinstance(setting, tuple) and len(setting) == 2 and isinstance(setting[1], list | range)
        else (None, setting)
    )
    if not isinstance(choices, list | range | tuple) or not len(choices):
        raise TypeError(f"The setting {name} must be a list of choices or (first value, choices), not {setting!r}.")
    if first is not None and first not in choices:
        raise ValueError(f"{name} cannot start at {first!r}: its choices are {choices}.")
    style = {
        "description": _LABELS.get(name, name.replace("_", " ")), "value": choices[0] if first is None else first,
        "layout": {"width": "300px"}, "style": {"description_width": "80px"},
    }  # fmt: skip
    if isinstance(choices, range):
        return ipywidgets.IntSlider(min=choices[0], max=choices[-1], step=choices.step, **style)
    if isinstance(choices[0], bool):
        return ipywidgets.Checkbox(**style)
    numeric = isinstance(choices[-1], int | float)
    return (ipywidgets.SelectionSlider if numeric else ipywidgets.Dropdown)(options=list(choices), **style)


def _applies(operator: str, name: str, settings: dict[str, Any]) -> bool:
    if settings.get("version") == "original":
        return name in (*_DATA, *_TUNES_ORIGINAL.get(operator, ("cores",)))
    return name != "wait_for_store"


def _inputs(operator: str, settings: dict[str, Any]) -> list[Any]:
    rng = np.random.default_rng(0)
    shape = (settings.get("B", 1), settings["S"], settings["h"]) if "h" in settings else (settings["n"],)

    def draw(*size: int) -> Array:
        return (4 * rng.random(size, np.float32) - 2).astype(settings["dtype"])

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
        raise ValueError(f"There is no operator {operator!r}; choose from {', '.join(_SETTINGS)}.")
    settings = dict(_SETTINGS[operator])
    settings["cores"] = settings["cores"], range(1, Device.current().chip.vector_cores + 1)
    for name, first in starts.items():
        if name not in settings:
            raise TypeError(f"The explorer of {operator} has no setting {name!r}; it has {', '.join(settings)}.")
        settings[name] = first, settings[name][1] if isinstance(settings[name], tuple) else settings[name]
    first = ["passes", "cores"] if "B" in settings else ["cores", "load"] if operator == "hypot_grad" else ["cores"]
    usual = [*first, "UB", "timeline"]
    controls = {name: control_for(name, setting) for name, setting in settings.items()}
    return Explorer(operator, partial(_launch, operator), controls, views or usual, partial(_applies, operator))
