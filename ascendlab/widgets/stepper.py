"""Play or scrub through a run."""

from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets

from ascendlab.analysis import journey
from ascendlab.launch import Run
from ascendlab.machine.findings import on_core
from ascendlab.plots import fonts, linked, palette, scene
from ascendlab.plots.moment import Moments
from ascendlab.widgets.controls import with_box
from ascendlab.widgets.view import View
from ascendlab.wording import tr


class Stepper(View):
    """`slider` is the number of the step. The steps are in program order, which is not the order in time.

    `follow` is the box that names an element to follow.
    """

    def __init__(self, run: Run, core: int, start: int, follow: str | None) -> None:
        super().__init__(tr("stepper of {kernel}", kernel=run.trace.kernel), status_lines=2)
        self._moments, self._source = Moments(run, core), linked.source(run, None)
        follow = journey.suggested(run.trace, core) if follow is None else follow
        self._moments.follow(follow)
        last = max(len(self._moments.steps) - 1, 0)
        self.slider = ipywidgets.IntSlider(min(start, last), 0, last, description=tr("step"))
        self.follow = ipywidgets.Text(follow, description=tr("follow"), placeholder="x[5]", continuous_update=False)
        self.follow.layout.width = "220px"
        play = ipywidgets.Play(self.slider.value, min=0, max=last, interval=900, show_repeat=False)
        ipywidgets.link((play, "value"), (self.slider, "value"))
        back = self._button(tr("Back"), lambda number: number - 1)
        forward = self._button(tr("Next"), lambda number: number + 1)
        self.next_move = self._button(tr("Its next move"), self._moments.next_move)
        controls = [play, back, forward, with_box(self.slider, self._complain, 360), self.follow, self.next_move]
        self.children = [ipywidgets.HBox(controls, layout={"flex_flow": "row wrap"}), self.status, self.picture]
        self.slider.observe(self._redraw, "value")
        self.follow.observe(self._follow, "value")
        self._redraw()

    def _button(self, words: str, move: Callable[[int], int]) -> Any:
        button = ipywidgets.Button(description=words, layout={"width": "auto", "min_width": "70px"})
        button.on_click(lambda _: setattr(self.slider, "value", move(self.slider.value)))
        return button

    def _complain(self, message: str) -> None:
        self.say(f'<b style="color:{palette.RED}">{escape(message)}</b>')

    def _follow(self, _change: Any) -> None:
        try:
            self._moments.follow(self.follow.value)
        except ValueError as error:
            return self._complain(str(error))
        self._redraw()

    def _redraw(self, _change: Any = None) -> None:
        moments, number = self._moments, self.slider.value
        self.next_move.disabled = moments.next_move(number) == number
        if not moments.steps:
            with fonts.legible():
                self.picture.show({"panels": [scene.notice(tr("This core issued no instruction."))]})
            return self.say("")
        site, step = moments.site(number), moments.steps[number]
        with fonts.legible():
            source, *tables = still = moments.panels(number)
        view = {"heading": source.title, "notes": moments.whereabouts(number), "source": self._source, "panels": tables}
        self.picture.show(view | {"marked": [moments.run.trace.sites.index(site)]}, still)
        place = tr("{site}: {code}", site=escape(str(site)), code=f"<code>{escape(site.text)}</code>")
        lines = [tr("The kernel has run its last line.") if moments.is_the_end(number) else place]
        for finding in on_core(moments.run.findings, moments.core):
            row = finding.rows[moments.core][0]
            if row in step or (row >= step.stop and number == self.slider.max):
                label = f'<b style="color:{palette.RED}">{finding.severity}[{finding.code}]</b>'
                lines.append(f"{label} {escape(finding.message)}")
        if not moments.replay:
            lines.append(
                tr("This launch is too large to replay, so the buffers' states are shown without their values.")
            )
        self.say("<br>".join(lines))
