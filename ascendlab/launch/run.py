"""What a launch returns."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ascendlab.launch import card, released
from ascendlab.machine.dtypes import Array
from ascendlab.machine.errors import Explained
from ascendlab.machine.findings import ERROR, Finding, report
from ascendlab.machine.trace import Trace
from ascendlab.wording import tr

if TYPE_CHECKING:
    from ascendlab.analysis.profile import Profile
    from ascendlab.analysis.timing import Timing

FORMAT_VERSION = 2
"""Of a pickled Run. The first format carries no number."""


class Run:
    """One finished launch. It shows as a summary card, and it can be pickled."""

    def __init__(self, trace: Trace, findings: list[Finding], outputs: dict[str, Array]) -> None:
        self.trace, self.findings = trace, findings
        self.outputs = outputs
        """The arrays that the kernel wrote, by parameter name."""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == ERROR]

    @cached_property
    def timing(self) -> "Timing":
        """An estimate of how long the launch would take, and why."""
        from ascendlab.analysis.timing import Timing

        return Timing(self.trace)

    @cached_property
    def profile(self) -> "Profile":
        """What each line costs on each pipe, by that estimate."""
        from ascendlab.analysis.profile import Profile

        return Profile(self.timing)

    def export_trace(self, path: str | PathLike[str]) -> None:
        """Write the estimated timeline as Trace Event JSON, which Perfetto opens."""
        from ascendlab.analysis.export import write_trace_events

        write_trace_events(self.timing, self.findings, path)

    def export_html(self, path: str | PathLike[str]) -> None:
        """Write the view of `widgets.inspect` as one page, which needs no server and no network."""
        from ascendlab import pages

        if Path(path).is_dir() or not Path(path).parent.is_dir():
            raise FileNotFoundError(
                tr("The page cannot be written to {path}: name a file in a folder that exists.", path=path)
            )
        pages.write_runs(Path(path), self.trace.kernel, {"": self})

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in ("timing", "profile")}
        return state | {"format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.pop("format_version", 1)
        if version > FORMAT_VERSION:
            raise ValueError(
                tr(
                    "This Run was pickled in format {version}, by a newer ascendlab: upgrade to open it.",
                    version=version,
                )
            )
        vars(self).update(state)
        if version == 1:
            released.upgrade(self.trace)

    def __repr__(self) -> str:
        return card.text(self.trace, self.findings)

    def _repr_html_(self) -> str:
        halted = any(core.halted for core in self.trace.cores)
        return card.html(self.trace, self.findings, None if halted else self.timing)


class KernelError(Explained):
    """A strict launch had an error. `run` has the findings, and can still be drawn."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        return tr(
            "{kernel} breaks the chip's rules\n\n{report}",
            kernel=self.run.trace.kernel,
            report=report(self.run.findings),
        )
