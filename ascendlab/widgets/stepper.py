"""Play or scrub through a run."""

from html import escape
from typing import Any

import ipywidgets

from ascendlab.launch import Run
from ascendlab.machine.findings import on_core
from ascendlab.plots import palette, scene
from ascendlab.plots.moment import Moments
from ascendlab.widgets.view import View


class Stepper(View):
    """`slider` is the number of the step. The steps are in program order, which is not the order in time."""

    def __init__(self, run: Run, core: int, start: int) -> None:
        self._moments = Moments(run, core)
        last = max(len(self._moments.steps) - 1, 0)
        super().__init__(f"stepper of {run.trace.kernel}", scene.total_height(self._panels(0)), status_lines=2)
        self.slider = ipywidgets.IntSlider(min(start, last), 0, last, description="step", layout={"width": "480px"})
        play = ipywidgets.Play(self.slider.value, min=0, max=last, interval=900, show_repeat=False)
        ipywidgets.link((play, "value"), (self.slider, "value"))
        buttons = [ipywidgets.Button(description=word, layout={"width": "80px"}) for word in ("Back", "Next")]
        for button, move in zip(buttons, (-1, 1)):
            button.on_click(lambda _, move=move: setattr(self.slider, "value", self.slider.value + move))
        self.children = [ipywidgets.HBox([play, *buttons, self.slider]), self.status, self.picture]
        self.slider.observe(self._redraw, "value")
        self._redraw()

    def _panels(self, number: int) -> list[scene.Panel]:
        return (
            self._moments.panels(number) if self._moments.steps else [scene.notice("This core issued no instruction.")]
        )

    def _redraw(self, _change: Any = None) -> None:
        moments, number, lines = self._moments, self.slider.value, []
        if moments.steps:
            site, step = moments.site(number), moments.steps[number]
            lines.append(f"{escape(str(site))}: <code>{escape(site.text)}</code>")
            for finding in on_core(moments.run.findings, moments.core):
                row = finding.rows[moments.core][0]
                if row in step or (row >= step.stop and number == self.slider.max):
                    lines.append(
                        f'<b style="color:{palette.RED}">{finding.severity}[{finding.code}]</b> '
                        f"{escape(finding.message)}"
                    )
        if not moments.replay:
            lines.append("This launch is too large to replay, so the buffers' states are shown without their values.")
        self.show(self._panels(number), "<br>".join(lines))
