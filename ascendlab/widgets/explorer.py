"""Controls that rerun a kernel, say whether it was right, and redraw it."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import ipywidgets

from ascendlab.analysis.comparison import compare
from ascendlab.launch import Device, Run
from ascendlab.plots import as_run, cores, palette, pipes, scene, ub, vectors
from ascendlab.plots.scene import Panel
from ascendlab.widgets.view import View

VIEWS: dict[str, tuple[Callable[[Run], list[Panel]], int]] = {
    "cores": (lambda run: cores.partition(run, most=2) + ub.address_map(run, 0), 520),
    "UB": (lambda run: ub.address_map(run, 0) + ub.states(run, 0), 400),
    "timeline": (lambda run: pipes.timeline([run], 0, None, [run.trace.kernel]) + ub.address_map(run, 0)[:1], 340),
    "load": (lambda run: cores.load(run) + cores.partition(run, most=1), 520),
    "blocks": (cores.blocks, 340),
    "lanes": (lambda run: vectors.lanes(run, 0, None), 340),
    "passes": (lambda run: vectors.passes(run) + ub.address_map(run, 0), 460),
}
"""The panels of each view, and the height that they need."""


class Explorer(View):
    """`controls` has the widgets by keyword, and `run` is the latest run, or None if the setting cannot work."""

    def __init__(
        self, name: str, launch: Callable[..., Any], controls: dict[str, Any], views: Sequence[str],
        applies: Callable[[str, dict[str, Any]], bool] = lambda name, settings: True,
    ) -> None:  # fmt: skip
        views = [views] if isinstance(views, str) else list(views)
        if unknown := [view for view in views if view not in VIEWS]:
            raise ValueError(f"There is no view {unknown[0]!r}; choose from {', '.join(VIEWS)}.")
        super().__init__(f"explorer of {name}", max(VIEWS[view][1] for view in views), status_lines=3)
        self.controls, self.launch, self._applies = controls, launch, applies
        self._device = Device.current().but(strict=False)
        self.run: Run | None = None
        self._verdict = ""
        self.view = ipywidgets.ToggleButtons(options=views, style={"button_width": "90px"})
        panel = ipywidgets.Box(
            list(controls.values()), layout={"flex_flow": "row wrap", "max_width": f"{scene.WIDTH + 30}px"}
        )
        self.children = [panel, *([self.view] if len(views) > 1 else []), self.status, self.picture]
        for first in list(controls.values())[:1]:
            first.layout.width = "604px"
        for control in controls.values():
            control.observe(self._rerun, "value")  # the browser sends no new value until this returns, so none queue up
        self.view.observe(self._redraw, "value")
        self._rerun()

    def _rerun(self, _change: Any = None) -> None:
        settings = {name: control.value for name, control in self.controls.items()}
        for name, control in self.controls.items():
            control.disabled = not self._applies(name, settings)
        try:
            with self._device, self.busy():
                result = self.launch(**settings)
            run, expected = result if isinstance(result, tuple) else (result, None)
            self.run = as_run(run)
            self._verdict = _verdict(self.run, expected)
        except Exception as error:  # whatever the setting trips over is the thing to show
            self.run, self._verdict = (
                None,
                _coloured("This setting cannot work.", False) + f" {escape(str(error) or repr(error))}",
            )
        self._redraw()

    def panels(self) -> list[Panel]:
        return VIEWS[self.view.value][0](self.run) if self.run else [scene.notice("No kernel ran with this setting.")]

    def _redraw(self, _change: Any = None) -> None:
        timed = self.run and self.view.value == "timeline"
        self.show(
            self.panels(),
            self._verdict + (f"<br>Time: {escape(self.run.timing.verdict)}" if self.run and timed else ""),
        )


def _coloured(text: str, good: bool) -> str:
    return f'<b style="color:{palette.GREEN if good else palette.RED}">{escape(text)}</b>'


def _verdict(run: Run, expected: Mapping[str, Any] | None) -> str:
    parts = []
    if expected is not None:
        comparison = compare(run.outputs, expected)
        parts.append(
            _coloured("Matches NumPy.", True)
            if comparison.ok
            else f"{_coloured('Differs from NumPy:', False)} {escape(comparison.headline)}."
        )
    if not run.findings:
        return " ".join([*parts, "No findings."])
    first = (run.errors or run.findings)[0]
    more = f" (and {len(run.findings) - 1} more)" if len(run.findings) > 1 else ""
    return "<br>".join([*parts, f"{_coloured(f'{first.severity}[{first.code}]', False)} {escape(first.message)}{more}"])
