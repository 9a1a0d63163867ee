"""Controls that rerun a kernel, say whether it was right, and redraw it."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import ipywidgets

from ascendlab.analysis.comparison import compare
from ascendlab.launch import Device, Run, card
from ascendlab.plots import as_run, cores, fonts, linked, matrices, palette, roofs, scene, ub, vectors
from ascendlab.widgets.controls import with_box
from ascendlab.widgets.view import View
from ascendlab.wording import ENGLISH, commas, language, later, sentences, tr

VIEWS: dict[str, Callable[[Run], linked.View]] = {
    "cores": lambda run: {"panels": cores.partition(run, most=2) + ub.address_map(run, 0)},
    "UB": lambda run: {"panels": ub.address_map(run, 0) + ub.states(run, 0)},
    "timeline": lambda run: linked.timeline(run, 0),
    "inspect": lambda run: linked.of(run, summary=False),
    "load": lambda run: {"panels": cores.load(run) + cores.partition(run, most=1)},
    "blocks": lambda run: {"panels": cores.blocks(run)},
    "lanes": lambda run: {"panels": vectors.lanes(run, 0, None)},
    "passes": lambda run: {"panels": vectors.passes(run) + ub.address_map(run, 0)},
    "fractals": lambda run: {"panels": matrices.fractals(run.trace, 0, "L1", None)},
    "traffic": lambda run: {"panels": roofs.traffic([run], [run.trace.kernel])},
    "roofline": lambda run: {"panels": roofs.roofline([run], [run.trace.kernel])},
    "tiles": lambda run: {"panels": cores.partition(run, most=4)},
}
VIEWS["memories"] = VIEWS["UB"]
_BUTTONS = {
    "cores": later("cores"), "timeline": later("timeline"), "inspect": later("inspect"), "load": later("load"),
    "blocks": later("blocks"), "lanes": later("lanes"), "passes": later("passes"), "fractals": later("fractals"),
    "traffic": later("traffic"), "tiles": later("tiles"), "memories": later("memories"),
}  # fmt: skip


class Explorer(View):
    """`controls` has the widgets by keyword, and `run` is the latest run, or None if the setting cannot work."""

    def __init__(
        self, name: str, launch: Callable[..., Any], controls: dict[str, Any], views: Sequence[str],
        applies: Callable[[str, dict[str, Any]], bool] = lambda name, settings: True,
    ) -> None:  # fmt: skip
        views = [views] if isinstance(views, str) else list(views)
        if unknown := [view for view in views if view not in VIEWS]:
            raise ValueError(
                tr("There is no view {view!r}; choose from {views}.", view=unknown[0], views=commas(list(VIEWS)))
            )
        super().__init__(tr("explorer of {name}", name=name), status_lines=2)
        self.controls, self.launch, self._applies = controls, launch, applies
        self._device = Device.current().but(strict=False)
        self.run: Run | None = None
        self._verdict = ""
        self.view = ipywidgets.ToggleButtons(options=views, style={"button_width": "90px"})
        if language() != ENGLISH:
            self.view.options = [(str(_BUTTONS.get(view, view)), view) for view in views]
            self.view.style.button_width = "auto"
        rows = [with_box(each, self._complain, 285 if place else 574) for place, each in enumerate(controls.values())]
        panel = ipywidgets.Box(rows, layout={"flex_flow": "row wrap", "max_width": f"{scene.WIDTH + 30}px"})
        self.children = [panel, *([self.view] if len(views) > 1 else []), self.status, self.picture]
        for control in controls.values():
            control.observe(self._rerun, "value")  # the browser sends no new value until this returns, so none queue up
        self.view.observe(self._redraw, "value")
        self._rerun()

    def _rerun(self, change: Any = None) -> None:
        if change and getattr(change.owner, "adding", False):
            return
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
            reason = escape(str(error) or repr(error))
            self.run, self._verdict = None, sentences(_coloured(tr("This setting cannot work."), False), reason)
        except KeyboardInterrupt:
            advice = tr("Change a setting to run again.")
            self.run, self._verdict = None, sentences(_coloured(tr("Interrupted."), False), advice)
            self._redraw()
            raise
        self._redraw()

    def _complain(self, message: str) -> None:
        self.say(f"{_coloured(message, False)}<br>{self._verdict}")

    def _redraw(self, _change: Any = None) -> None:
        run, view, lines = self.run, self.view.value, [self._verdict]
        if self.said_busy:  # drawing, too, can be interrupted
            self.say(self._verdict)
        with fonts.legible():
            self.picture.show(
                VIEWS[view](run) if run else {"panels": [scene.notice(tr("No kernel ran with this setting."))]}
            )
        if run and view in ("timeline", "inspect"):
            if run.errors:
                lines.append(tr("A kernel with an error has no time worth giving."))
            else:
                lines.append(tr("Time: {verdict}", verdict=escape(run.timing.verdict)))
                lines += [escape(words) for _, words in card.estimates(run.timing, [])[1:]] if view == "inspect" else []
        self.say("<br>".join(lines))


def _coloured(text: str, good: bool) -> str:
    return f'<b style="color:{palette.GREEN if good else palette.RED}">{escape(text)}</b>'


def _verdict(run: Run, expected: Mapping[str, Any] | None) -> str:
    parts = []
    if expected is not None:
        comparison = compare(run.outputs, expected)
        parts.append(
            _coloured(tr("Matches NumPy."), True)
            if comparison.ok
            else sentences(
                _coloured(tr("Differs from NumPy:"), False), tr("{fault}.", fault=escape(comparison.headline))
            )
        )
    if not run.findings:
        return sentences(*parts, tr("No findings."))
    first = (run.errors or run.findings)[0]
    words = f"{_coloured(f'{first.severity}[{first.code}]', False)} {escape(first.message)}"
    if more := len(run.findings) - 1:
        words = tr("{finding} (and {more} more)", finding=words, more=more)
    return "<br>".join([*parts, words])
