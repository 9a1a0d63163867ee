"""The control for each kind of setting, and the box beside a slider that takes a typed value."""

import math
import re
from collections.abc import Callable
from typing import Any

import ipywidgets

from ascendlab.wording import ENGLISH, language, later, tr

_LABELS = {
    "n": later("length"), "h": "H", "scratch_bytes": later("scratch"), "tile_rows": later("rows a tile"),
    "basic_block": later("basic block"), "cores": later("cores"), "tile": later("tile"), "buffers": later("buffers"),
    "dtype": later("dtype"), "version": later("version"), "slots": later("slots"), "causal": later("causal"),
    "wait_for_store": later("wait for store"),
}  # fmt: skip
_GROUPED = re.compile(r"[-+]?\d{1,3}([,_\s]\d{3})+")


class Choices(ipywidgets.SelectionSlider):
    """A slider through a list of numbers."""

    options: tuple[Any, ...]
    index: int
    adding = False
    """New options select the first for a moment, and that is no setting to run."""

    def add(self, number: float) -> None:
        place = next(at for at, each in enumerate(self.options) if isinstance(each, int | float) and each > number)
        self.adding, index = True, self.index
        with self.hold_sync():
            self.options = (*self.options[:place], number, *self.options[place:])
            self.index = index + (index >= place)
        self.adding = False


def control_for(name: str, setting: Any) -> Any:
    """A slider for numbers, a tick box for truth values, and a menu for the rest."""
    first, choices = (
        setting
        if isinstance(setting, tuple) and len(setting) == 2 and isinstance(setting[1], list | range)
        else (None, setting)
    )
    if not isinstance(choices, list | range | tuple) or not len(choices):
        raise TypeError(
            tr(
                "The setting {name} must be a list of choices or (first value, choices), not {setting!r}.",
                name=name,
                setting=setting,
            )
        )
    if first is not None and first not in choices:
        raise ValueError(
            tr("{name} cannot start at {first!r}: its choices are {choices}.", name=name, first=first, choices=choices)
        )
    label = str(_LABELS.get(name, name.replace("_", " ")))
    style = {
        "description": label, "value": choices[0] if first is None else first, "layout": {"width": "281px"},
        "style": {"description_width": "80px" if language() == ENGLISH else "112px"},
    }  # fmt: skip
    if isinstance(choices, range):
        return ipywidgets.IntSlider(min=choices[0], max=choices[-1], step=choices.step, **style)
    if isinstance(choices[0], bool):
        return ipywidgets.Checkbox(**style)
    numeric = isinstance(choices[-1], int | float)
    return (Choices if numeric else ipywidgets.Dropdown)(options=list(choices), **style)


def with_box(control: Any, complain: Callable[[str], None], width: int) -> Any:
    """A slider with a box for its value. Its own readout takes "20,003" for 20, or ignores what is typed."""
    if not isinstance(control, ipywidgets.IntSlider | Choices):
        return control
    control.readout, control.layout.width = False, f"{width - 84}px"
    box = ipywidgets.Text(
        continuous_update=False, layout={"width": "76px", "flex": "none"}, tooltip=control.description
    )

    def refresh(_change: Any = None) -> None:
        if not getattr(control, "adding", False):
            box.value, box.disabled = _written(control.value), control.disabled

    def take(_change: Any) -> None:
        if box.value != _written(control.value):
            try:
                value = _accepted(control, box.value.strip())
            except ValueError as error:
                complain(str(error))
            else:
                control.value = value
            refresh()

    refresh()
    control.observe(refresh, ["value", "disabled"])
    box.observe(take, "value")
    return ipywidgets.HBox([control, box], layout={"width": f"{width}px", "max_width": "100%"})


def _written(value: Any) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def _accepted(slider: Any, text: str) -> Any:
    """The value that a text stands for. A number between a slider's choices becomes one of them."""
    choices = getattr(slider, "options", None) or (slider.min, slider.max)
    words = {choice.lower(): choice for choice in choices if isinstance(choice, str)}
    if text.lower() in words:
        return words[text.lower()]
    numbers = [choice for choice in choices if not isinstance(choice, str) and choice is not None]
    whole, low, high = all(isinstance(each, int) for each in numbers), min(numbers), max(numbers)
    try:
        number = float(re.sub(r"[,_\s]", "", text) if _GROUPED.fullmatch(text) else text)
    except ValueError:
        number = math.nan
    if not low <= number <= high or (whole and not number.is_integer()):
        raise ValueError(
            tr(
                '{name} takes {kind} from {low:,} to {high:,}, so "{text}" changed nothing.',
                name=slider.description, kind=tr("a whole number") if whole else tr("a number"), low=low, high=high,
                text=text,
            )
        )  # fmt: skip
    value = int(number) if whole else number
    if isinstance(slider, Choices) and value not in choices:
        slider.add(value)
    elif isinstance(slider, ipywidgets.IntSlider):  # or the browser would round it to a step
        slider.step = math.gcd(slider.step, int(value) - low)
    return value
