"""What a check says."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

from ascendlab import plots
from ascendlab.launch import Run
from ascendlab.machine.findings import html_box
from ascendlab.plots import palette
from ascendlab.wording import commas, later, sentences, tr

PASSED, FAILED, NOT_ATTEMPTED, UNCHECKED = "passed", "failed", "not attempted", "not checked"
_WORDS = {
    PASSED: later("passed"), FAILED: later("failed"), NOT_ATTEMPTED: later("not attempted"),
    UNCHECKED: later("not checked"), "values": later("values"), "safety": later("safety"), "budget": later("budget"),
}  # fmt: skip


def worded(key: str) -> str:
    """A status or a part as it is shown. What is stored and compared is always English."""
    return str(_WORDS.get(key, key))


def worded_parts(parts: dict[str, str]) -> str:
    return commas([sentences(worded(part), worded(state)) for part, state in parts.items()])


@dataclass(repr=False)
class Verdict:
    exercise: str
    status: str
    parts: dict[str, str] = field(default_factory=dict)
    """"values", and where they apply "safety" and "budget": each passed, failed or not checked."""
    message: str = ""
    """The smallest failing case and its first cause."""
    run: Run | None = None
    """The run that failed."""
    plot: str = "partition"
    points: float = 0
    hidden: bool = False
    """Whether the case that failed is used only in marking."""

    @property
    def passed(self) -> bool:
        return self.status == PASSED

    def __bool__(self) -> bool:
        return self.passed

    @property
    def picture(self) -> Any:
        """A Figure of the run that failed, or None."""
        if self.run is None:
            return None
        core = {"core": self.run.findings[0].core} if self.run.findings and self.plot in ("buffers", "timeline") else {}
        return getattr(plots, self.plot)(self.run, **core)

    @property
    def _headline(self) -> str:
        name, status = self.exercise, worded(self.status)
        if self.parts and self.status != NOT_ATTEMPTED:
            return tr("{name}: {status} ({parts})", name=name, status=status, parts=worded_parts(self.parts))
        return tr("{name}: {status}", name=name, status=status)

    def __repr__(self) -> str:
        return f"{self._headline}\n{self.message}".rstrip()

    def _repr_html_(self) -> str:
        colour = {PASSED: palette.GREEN, FAILED: palette.RED}.get(self.status, palette.GREY)
        return html_box(colour, f'<b style="color:{colour}">{escape(self._headline)}</b>\n{escape(self.message)}')

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display({"text/plain": repr(self), "text/html": self._repr_html_()}, raw=True)
        if self.run is not None:
            display(self.picture)
