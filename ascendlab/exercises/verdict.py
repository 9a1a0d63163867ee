"""What a check says."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

from ascendlab import plots
from ascendlab.launch import Run
from ascendlab.machine.findings import html_box
from ascendlab.plots import palette

PASSED, FAILED, NOT_ATTEMPTED, UNCHECKED = "passed", "failed", "not attempted", "not checked"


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
        parts = ", ".join(f"{name} {state}" for name, state in self.parts.items())
        return f"{self.exercise}: {self.status}" + (f" ({parts})" if parts and self.status != NOT_ATTEMPTED else "")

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
