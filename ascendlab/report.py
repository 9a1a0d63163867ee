"""The page of `ascendlab run --html`. It says that all went well only once the program has ended well."""

from pathlib import Path

from ascendlab import pages
from ascendlab.launch import Run
from ascendlab.machine.findings import AMBER, GREEN, RED, html_box
from ascendlab.wording import ntr, sentences, tr

MOST_SHOWN = 20


class Report:
    def __init__(self, path: Path, title: str) -> None:
        self._path, self._title = path, title
        self._kept: dict[int, Run] = {}
        self._launches = self._failed = self._warned = 0
        self._write(RED, tr("The program has not finished: it is still running, or it was killed."), "", {})

    def add(self, run: Run) -> None:
        """Past the limit, a launch with findings takes the place of one with lesser findings."""
        self._launches += 1
        self._failed += bool(run.errors)
        self._warned += bool(run.findings)
        self._kept[self._launches] = run
        if len(self._kept) > MOST_SHOWN:
            del self._kept[min(reversed(self._kept), key=self._gravity)]

    def _gravity(self, number: int) -> int:
        return bool(self._kept[number].errors) + bool(self._kept[number].findings)

    def finish(self, status: int, failure: str) -> None:
        """`failure` is what stopped the program, if that was not a launch's error."""
        launches = ntr("{n:,} launch", "{n:,} launches", self._launches)
        if self._failed:
            colour, verdict = (
                RED,
                tr("Failed, with an error in {failed:,} of {launches}.", failed=self._failed, launches=launches),
            )
        elif failure:
            colour, verdict = RED, tr("Failed, after {launches} that ran to the end.", launches=launches)
        elif status:
            colour, verdict = (
                RED,
                tr(
                    "Failed: the program ended with status {status}, after {launches}.",
                    status=status,
                    launches=launches,
                ),
            )
        elif self._warned:
            colour, verdict = (
                AMBER,
                tr("Finished, with warnings in {warned:,} of {launches}.", warned=self._warned, launches=launches),
            )
        elif self._launches:
            colour, verdict = GREEN, tr("Finished, with no findings in {launches}.", launches=launches)
        else:
            colour, verdict = AMBER, tr("No kernel was launched.")
        if self._launches > MOST_SHOWN:
            verdict = sentences(
                verdict, tr("Only {most_shown} are shown, those with findings first.", most_shown=MOST_SHOWN)
            )
        numbers = sorted(self._kept, key=self._gravity, reverse=True)
        self._write(colour, verdict, failure, {})  # in case a run cannot be drawn
        self._write(
            colour, verdict, failure, {tr("Launch {number}", number=number): self._kept[number] for number in numbers}
        )

    def _write(self, colour: str, verdict: str, failure: str, runs: dict[str, Run]) -> None:
        cause = pages.tag("div", failure) if failure else ""
        pages.write_runs(self._path, self._title, runs, pages.Html(html_box(colour, pages.tag("b", verdict) + cause)))
