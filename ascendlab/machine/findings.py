"""What the sanitizer says, and how it reads in a terminal and in a notebook."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from operator import attrgetter

from ascendlab.machine.sites import Site
from ascendlab.wording import listing, plural, tr

ERROR, WARNING = "error", "warning"
RED, AMBER, GREEN = "#D55E00", "#B07A00", "#009E73"

CODES = (
    "ub-overflow", "no-scratch", "buffer-overrun", "gm-out-of-bounds", "misaligned", "partial-block", "bad-parameter",
    "bad-dtype", "overlap", "queue-misuse", "use-after-free", "event-limit", "flag-misuse", "deadlock", "pipe-race",
    "core-race", "cache-line-race", "uninitialized", "duplicate-write", "leak", "non-finite", "instruction-limit",
    "trap", "bad-tiling", "not-portable", "memory-overflow", "bad-route", "layout",
)  # fmt: skip


class _Located:
    file, line = property(attrgetter("site.file")), property(attrgetter("site.line"))


@dataclass(frozen=True)
class Access(_Located):
    """The other end of a race, or of any disagreement between two instructions."""

    site: Site
    core: int
    row: int
    pipe: str
    instruction: str
    callers: tuple[Site, ...] = ()
    core_name: str = ""


@dataclass(repr=False)
class Finding(_Located):
    """One cause, at the learner's own line, however many tiles and cores repeat it."""

    code: str
    severity: str
    message: str
    hint: str
    site: Site
    core: int
    """The first core that met it."""
    row: int
    detail: str = ""
    """The rule, or what the device would do."""
    other: Access | None = None
    tile: int = 0
    count: int = 1
    """How often it happened, on all cores together."""
    cores: list[int] = field(default_factory=list)
    rows: dict[int, tuple[int, int | None]] = field(default_factory=dict)
    """By core: the row at which it first happened, and that of the other access if it is on the same core."""
    callers: tuple[Site, ...] = ()
    """If its line is in a helper, the lines that called it, innermost first."""
    passed: tuple[tuple[str, str], ...] = ()
    """The helper's names on that line, each with the caller's name for the same thing."""
    core_name: str = ""
    """As in `Trace.core_name`."""

    def _body(self) -> list[str]:
        site, core, tile = self.site, self.core_name or tr("core {core}", core=self.core), self.tile
        place = (
            tr("{site}, on {core}, tile {tile}", site=site, core=core, tile=tile)
            if tile
            else tr("{site}, on {core}", site=site, core=core)
        )
        others, count = plural(len(self.cores) - 1, "more core"), self.count
        if len(self.cores) > 1 and count > len(self.cores):
            place = tr("{place} (and {others}; {count:,} times in all)", place=place, others=others, count=count)
        elif len(self.cores) > 1:
            place = tr("{place} (and {others})", place=place, others=others)
        elif count > 1:
            place = tr("{place} ({count:,} times in all)", place=place, count=count)
        lines = [place, *_quoted(site), *_called_from(self.callers, self.passed)]
        if other := self.other:
            core = other.core_name or tr("core {core}", core=other.core)
            lines.append(
                tr("against {other.site}: {other.instruction} on {other.pipe} of {core}", other=other, core=core)
            )
            lines += _quoted(other.site) + _called_from(other.callers)
        return [*lines, *self.detail.splitlines(), *([tr("hint: {hint}", hint=self.hint)] if self.hint else [])]

    def __repr__(self) -> str:
        return "\n  ".join([f"{self.severity}[{self.code}]: {self.message}", *self._body()])

    def _repr_html_(self) -> str:
        colour, body = RED if self.severity == ERROR else AMBER, "".join(f"\n  {line}" for line in self._body())
        label = f'<b style="color:{colour}">{self.severity}[{escape(self.code)}]</b>'
        return html_box(colour, f"{label}: <b>{escape(self.message)}</b>{escape(body)}")


def html_box(colour: str, html: str) -> str:
    style = f"white-space:pre-wrap;word-break:normal;border-left:4px solid {colour};padding:2px 8px;margin:6px 0"
    return f'<pre style="{style}">{html}</pre>'


def _quoted(site: Site) -> list[str]:
    return [f"    {site.text}"] if site.text else []


def _called_from(callers: tuple[Site, ...], passed: tuple[tuple[str, str], ...] = ()) -> list[str]:
    """The two nearest calls, and the one in the kernel itself."""
    lines = []
    for site in dict.fromkeys(callers[:2] + callers[-1:]):
        names = (
            listing([tr("`{own}` is `{theirs}`", own=own, theirs=theirs) for own, theirs in passed])
            if site is callers[-1]
            else ""
        )
        lines += [
            tr("called from {site}, where {names}", site=site, names=names)
            if names
            else tr("called from {site}", site=site),
            *_quoted(site),
        ]
    return lines


def on_core(findings: Iterable[Finding], core: int) -> list[Finding]:
    """Those that one core met, in the order in which it met them."""
    return sorted((each for each in findings if core in each.rows), key=lambda each: each.rows[core][0])


def report(findings: Iterable[Finding]) -> str:
    return "\n\n".join(map(str, findings))
