"""How each bar and gap of a timeline looks, and what pointing at it says.

A painter fills in {tile}, and {start}, {end} and {length} in microseconds.
"""

from ascendlab.analysis.activity import KERNEL, Action, Activity, Wait
from ascendlab.machine.hardware import GM, PIPES, S
from ascendlab.machine.isa import BARRIER_ALL, DATA, Span
from ascendlab.machine.trace import NEVER, Trace
from ascendlab.plots import palette
from ascendlab.plots.scene import Style
from ascendlab.wording import listing

_WHEN = "It lasts an estimated {length} µs, from {start} to {end}."


class Tips:
    def __init__(self, trace: Trace, activity: Activity) -> None:
        self._trace, self._activity, self._core = trace, activity, activity.trace
        self._spell = trace.spelling or str
        self._bars: dict[tuple[int, int], Style] = {}

    def _name(self, action: Action) -> str:
        return self._spell(action.call or action.row.op.name)

    def _at(self, action: Action) -> str:
        """Such as "exp on line 12". A line in another file than the kernel's has that file's name."""
        site, first = self._trace.sites[action.site], self._trace.sites[KERNEL]
        if action.closing:
            return "the end of the kernel"
        return f"{self._name(action)} on line {site.line}" + ("" if site.file == first.file else f" of {site.label}")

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
        what = f"{name}, a step of {self._at(action)}" if action.call else self._at(action)
        if pipe != row.pipe or row.op.kind not in DATA:
            tip = "S reaches the end of the kernel." if action.closing else f"S issues {what}, for tile {{tile}}."
            return Style((colour, colour), (name,), f"{tip}\n{_WHEN}", action.sites)
        lines = [f"{PIPES[pipe]} runs {what}, for tile {{tile}}."]
        sources, amount = listing(list(dict.fromkeys(map(self._place, row.srcs)))), f"{action.nbytes:,} bytes"
        if not row.dst:
            lines.append(f"It reads {amount} of {sources}.")
        else:
            target = self._place(row.dst)
            lines.append(
                f"It takes {amount} from {sources} to {target}." if sources else f"It writes {amount} of {target}."
            )
        lines.append(_WHEN)
        if action.conflict_us:
            lines.append(f"UB bank conflicts cause {action.conflict_us:.2g} µs of that.")
        if pipe == S:
            return Style((colour, colour), (name,), "\n".join(lines), action.sites)
        fills = colour, palette.tint(colour, 0.4)
        return Style(fills, (f"{name} {{tile}}", "{tile}"), "\n".join(lines), action.sites)

    def gap(self, pipe: int, wait: Wait, lanes: dict[int, int]) -> Style:
        tip = f"{self._why(pipe, wait)}\n{_WHEN}"
        others = [self._trace.at(who).site for who in self._core.heard.get(wait.first, ())]
        sites = tuple(dict.fromkeys([*(each.site for each in (wait.at, wait.awaited, wait.behind) if each), *others]))
        source = wait.awaited.row.pipe if wait.awaited else S
        if wait.cause == "barrier" and source == pipe:  # drawn as a part of the work, as `pipe_use` counts it
            return Style((palette.tint(palette.PIPES[pipe], 0.7),) * 2, (), tip, sites, True)
        labels: tuple[str, ...] = (
            (wait.cause,)
            if source == pipe or not (wait.awaited or wait.cause == "issue")
            else (wait.cause, PIPES[source])
        )
        if wait.cause == "end":
            labels = "waits for the other pipes to finish", "end"
        elif others:
            labels = f"waits for {self._trace.core_name(self._core.heard[wait.first][-1].core)}", "another core", "core"
        elif self._is_endless(wait) and pipe != S:
            labels = f"{wait.cause}, for ever", wait.cause
        flagged = wait.awaited and wait.at.row.flag and wait.at.row.pipe == pipe
        return Style((palette.PALE,) * 2, labels, tip, sites, True, lanes[source] + 0.5 if flagged else None)

    def _is_endless(self, wait: Wait) -> bool:
        return self._core.late.get(wait.first) == NEVER and wait.cause != "issue"

    def _why(self, pipe: int, wait: Wait) -> str:
        name, at, row = PIPES[pipe], self._at(wait.at), wait.at.row
        if wait.cause == "issue":
            return f"{name} is idle, because S has not yet issued {at}."
        if self._is_endless(wait):
            return f"{name} waits for ever at {at}: nothing sets the flag {wait.cause}."
        own = PIPES[row.pipe]
        sentences = [] if row.pipe == pipe else [f"{name} is idle, because S can issue nothing while it waits."]
        if heard := self._core.heard.get(wait.first):
            other, place = self._trace.core_name(heard[-1].core), self._trace.sites[self._trace.at(heard[-1]).site]
            return " ".join([*sentences, f"S waits at {at} until {other} has got past line {place.line}."])
        if wait.first in self._core.follows:
            followed = self._at(self._activity.action(self._core.follows[wait.first]))
            return f"{name} waits at {at} for {followed}, which hands L0C over block by block."
        if not wait.awaited:
            return " ".join([*sentences, f"{own} waits at {at} for other cores."])
        other, last = PIPES[wait.awaited.row.pipe], wait.behind and self._at(wait.behind)
        if row.flag:
            sentences.append(f"{own} waits at {at} for the flag {wait.cause}, which {self._at(wait.awaited)} sets.")
            sentences += [f"{other} must first finish {last}."] if last and wait.behind != wait.awaited else []
        elif row.op.kind == BARRIER_ALL or wait.at.closing:
            sentences.append(f"{own} waits at {at} until every pipe has finished.")
            sentences += [f"The last to finish is {other}, with {last}."] if last else []
        else:
            sentences.append(f"{own} waits at {at} for the result of {last or self._at(wait.awaited)}.")
        return " ".join(sentences)
