"""Live views for a notebook: `inspect` links a run to its source, `explore` reruns it, and `step` goes through it."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ascendlab.launch import Run
from ascendlab.plots import as_run
from ascendlab.widgets.controls import control_for
from ascendlab.widgets.explorer import Explorer
from ascendlab.widgets.operators import operator_explorer
from ascendlab.widgets.stepper import Stepper
from ascendlab.widgets.view import Inspector
from ascendlab.wording import tr

__all__ = ["explore", "inspect", "step"]


def inspect(run: Run, core: int | None = None) -> Inspector:
    """A run's source, timeline, buffers and partition, linked. It opens on `core`, or on that of the first finding."""
    return Inspector(as_run(run), core)


def explore(
    operator: ModuleType | str | Callable[..., Any], views: Sequence[str] | None = None, **settings: Any
) -> Explorer:
    """Sliders for one of `ascendlab.kernels`, or for a function of your own.

    For an operator, `settings` are starting values. Your own function takes the settings as keywords, and returns a
    Run, or a Run and a dictionary of its expected outputs. Each setting is then a list of choices, or (first value,
    choices), where the choices may be a `range`. `views` picks from "cores", "UB", "timeline", "inspect", "load",
    "blocks", "lanes", "passes", "traffic", "roofline", and for cube cores "tiles", "memories" and "fractals".
    """
    if isinstance(operator, ModuleType | str):
        return operator_explorer(getattr(operator, "__name__", str(operator)).rpartition(".")[2], views, settings)
    if not callable(operator) or hasattr(operator, "launch"):
        raise TypeError(
            tr(
                "explore takes an operator such as kernels.cos, or a function that launches a kernel and returns its "
                "Run."
            )
        )
    controls = {name: control_for(name, choices) for name, choices in settings.items()}
    if {"m", "n"} <= controls.keys():  # then n is one size of a matrix, and no length
        controls["n"].description = "n"
    return Explorer(
        getattr(operator, "__name__", tr("a kernel")),
        operator,
        controls,
        views or ("cores", "UB", "timeline", "inspect"),
    )


def step(run: Run, core: int = 0, *, start: int = 0, follow: str | None = None) -> Stepper:
    """Play or scrub through one core's calls, with the source line, the buffers' states and their values.

    `follow` is an element of GM to track, such as "a[1, 17]". On a cube core, one is chosen unless it is "".
    """
    return Stepper(as_run(run), core, start, follow)
