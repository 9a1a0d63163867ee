"""Live views for a notebook: `explore` reruns a kernel as sliders move, and `step` goes through one run."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ascendlab.launch import Run
from ascendlab.plots import as_run
from ascendlab.widgets.explorer import Explorer
from ascendlab.widgets.operators import control_for, operator_explorer
from ascendlab.widgets.stepper import Stepper

__all__ = ["explore", "step"]


def explore(
    operator: ModuleType | str | Callable[..., Any], views: Sequence[str] | None = None, **settings: Any
) -> Explorer:
    """Sliders for one of `ascendlab.kernels`, or for a function of your own.

    For an operator, `settings` are starting values. Your own function takes the settings as keywords, and returns a
    Run, or a Run and a dictionary of its expected outputs. Each setting is then a list of choices, or (first value,
    choices), where the choices may be a `range`. `views` picks from "cores", "UB", "timeline", "load", "blocks",
    "lanes" and "passes".
    """
    if isinstance(operator, ModuleType | str):
        return operator_explorer(getattr(operator, "__name__", str(operator)).rpartition(".")[2], views, settings)
    if not callable(operator) or hasattr(operator, "launch"):
        raise TypeError(
            "explore takes an operator such as kernels.cos, or a function that launches a kernel and returns its Run."
        )
    controls = {name: control_for(name, choices) for name, choices in settings.items()}
    return Explorer(getattr(operator, "__name__", "a kernel"), operator, controls, views or ("cores", "UB", "timeline"))


def step(run: Run, core: int = 0, *, start: int = 0) -> Stepper:
    """Play or scrub through one core's calls, with the source line, the buffers' states and the values in UB."""
    return Stepper(as_run(run), core, start)
