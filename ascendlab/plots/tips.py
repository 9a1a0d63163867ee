"""How each bar and gap of a timeline looks, and what pointing at it says.

A painter fills in {tile}, and {start}, {end} and {length} in microseconds.
"""

from ascendlab.analysis.activity import KERNEL, Action, Activity, Wait
from ascendlab.machine.hardware import GM, PIPES, S
from ascendlab.machine.isa import BARRIER_ALL, DATA, Span
from ascendlab.machine.trace import NEVER, Trace
from ascendlab.plots import palette
from ascendlab.plots.scene import Style
from ascendlab.wording import later, listing, sentences, tr

_WHEN = later("It lasts an estimated {{length}} µs, from {{start}} to {{end}}.")
_CAUSES = {"issue": later("issue"), "barrier": later("barrier")}
"""Any other cause is the name of a flag or of a call."""


class Tips:
    def __init__(self, trace: Trace, activity: Activity) -> None:
        self._trace, self._activity, self._core = trace, activity, activity.trace
        self._spell, self._when = trace.spelling or str, str(_WHEN)
        self._bars: dict[tuple[int, int], Style] = {}

    def _name(self, action: Action) -> str:
        return self._spell(action.call or action.row.op.name)

    def _at(self, action: Action) -> str:
        """Such as "exp on line 12". A line in another file than the kernel's has that file's name."""
        site, first = self._trace.sites[action.site], self._trace.sites[KERNEL]
        if action.closing:
            return tr("the end of the kernel")
        if site.file == first.file:
            return tr("{name} on line {line}", name=self._name(action), line=site.line)
        return tr("{name} on line {line} of {file}", name=self._name(action), line=site.line, file=site.label)

    def _place(self, span: Span) -> str:
        if span.space == GM:
            return self._trace.arrays[span.array].name
        return self._core.buffers[span.buffer].name if span.buffer >= 0 else self._trace.chip.spaces[span.space].name

    def bar(self, pipe: int, number: int) -> Style:
        if (pipe, number) not in self._bars:
            self._bars[pipe, number] = self._bar(pipe, self._activity.actions[number])
        return self._bars[pipe, number]

    def _bar(self, pipe: int, action: Action) -> Style:
        row, colour, name = action.row, palette.PIPES[pipe], self._spell(action.row.op.name)
        what = tr("{name}, a step of {at}", name=name, at=self._at(action)) if action.call else self._at(action)
        if pipe != row.pipe or row.op.kind not in DATA:
            tip = (
                tr("S reaches the end of the kernel.")
                if action.closing
                else tr("S issues {what}, for tile {{tile}}.", what=what)
            )
            return Style((colour, colour), (name,), f"{tip}\n{self._when}", action.sites)
        lines = [tr("{pipe} runs {what}, for tile {{tile}}.", pipe=PIPES[pipe], what=what)]
        sources, size = listing(list(dict.fromkeys(map(self._place, row.srcs)))), action.nbytes
        if not row.dst:
            lines.append(tr("It reads {size:,} bytes of {sources}.", size=size, sources=sources))
        elif sources:
            target = self._place(row.dst)
            lines.append(
                tr("It takes {size:,} bytes from {sources} to {target}.", size=size, sources=sources, target=target)
            )
        else:
            lines.append(tr("It writes {size:,} bytes of {target}.", size=size, target=self._place(row.dst)))
        lines.append(self._when)
        if action.conflict_us:
            lines.append(tr("UB bank conflicts cause {conflict_us:.2g} µs of that.", conflict_us=action.conflict_us))
        if pipe == S:
            return Style((colour, colour), (name,), "\n".join(lines), action.sites)
        fills = colour, palette.tint(colour, 0.4)
        return Style(fills, (f"{name} {{tile}}", "{tile}"), "\n".join(lines), action.sites)

    def gap(self, pipe: int, wait: Wait, lanes: dict[int, int]) -> Style:
        tip = f"{self._why(pipe, wait)}\n{self._when}"
        others = [self._trace.at(who).site for who in self._core.heard.get(wait.first, ())]
        sites = tuple(dict.fromkeys([*(each.site for each in (wait.at, wait.awaited, wait.behind) if each), *others]))
        source = wait.awaited.row.pipe if wait.awaited else S
        if wait.cause == "barrier" and source == pipe:  # drawn as a part of the work, as `pipe_use` counts it
            return Style((palette.tint(palette.PIPES[pipe], 0.7),) * 2, (), tip, sites, True)
        cause = str(_CAUSES.get(wait.cause, wait.cause))
        labels: tuple[str, ...] = (
            (cause,) if source == pipe or not (wait.awaited or wait.cause == "issue") else (cause, PIPES[source])
        )
        if wait.cause == "end":
            labels = tr("waits for the other pipes to finish"), tr("end")
        elif others:
            other = self._trace.core_name(self._core.heard[wait.first][-1].core)
            labels = tr("waits for {core}", core=other), tr("another core"), tr("core")
        elif self._is_endless(wait) and pipe != S:
            labels = tr("{cause}, for ever", cause=cause), cause
        flagged = wait.awaited and wait.at.row.flag and wait.at.row.pipe == pipe
        return Style((palette.PALE,) * 2, labels, tip, sites, True, lanes[source] + 0.5 if flagged else None)

    def _is_endless(self, wait: Wait) -> bool:
        return self._core.late.get(wait.first) == NEVER and wait.cause != "issue"

    def _why(self, pipe: int, wait: Wait) -> str:
        name, at, row = PIPES[pipe], self._at(wait.at), wait.at.row
        if wait.cause == "issue":
            return tr("{name} is idle, because S has not yet issued {at}.", name=name, at=at)
        if self._is_endless(wait):
            return tr(
                "{name} waits for ever at {at}: nothing sets the flag {cause}.", name=name, at=at, cause=wait.cause
            )
        own = PIPES[row.pipe]
        idle = "" if row.pipe == pipe else tr("{name} is idle, because S can issue nothing while it waits.", name=name)
        if heard := self._core.heard.get(wait.first):
            other, line = self._trace.core_name(heard[-1].core), self._trace.sites[self._trace.at(heard[-1]).site].line
            return sentences(
                idle, tr("S waits at {at} until {other} has got past line {line}.", at=at, other=other, line=line)
            )
        if wait.first in self._core.follows:
            followed = self._at(self._activity.action(self._core.follows[wait.first]))
            return tr(
                "{name} waits at {at} for {followed}, which hands L0C over block by block.",
                name=name, at=at, followed=followed,
            )  # fmt: skip
        if not wait.awaited:
            return sentences(idle, tr("{own} waits at {at} for other cores.", own=own, at=at))
        other, last, more = PIPES[wait.awaited.row.pipe], wait.behind and self._at(wait.behind), ""
        if row.flag:
            why = tr(
                "{own} waits at {at} for the flag {flag}, which {setter} sets.",
                own=own, at=at, flag=wait.cause, setter=self._at(wait.awaited),
            )  # fmt: skip
            if last and wait.behind != wait.awaited:
                more = tr("{other} must first finish {last}.", other=other, last=last)
        elif row.op.kind == BARRIER_ALL or wait.at.closing:
            why = tr("{own} waits at {at} until every pipe has finished.", own=own, at=at)
            more = tr("The last to finish is {other}, with {last}.", other=other, last=last) if last else ""
        else:
            why = tr(
                "{own} waits at {at} for the result of {last}.", own=own, at=at, last=last or self._at(wait.awaited)
            )
        return sentences(idle, why, more)
