"""A run's costliest line, and the one change most likely to make it faster. Both are judged on its slowest core.

Each rule guesses how many microseconds its change would save, from the time that the schedule loses to that cause.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ascendlab.analysis import costs
from ascendlab.analysis.activity import KERNEL, Activity
from ascendlab.analysis.profile import Profile
from ascendlab.analysis.timing import Timing
from ascendlab.machine.hardware import PIPES, UB, S, V
from ascendlab.machine.isa import SCALAR
from ascendlab.wording import listing, sentences, tr

_A_FLAW, _WORTH_TRYING = 0.15, 0.02
"""Fractions of the launch's time. A flaw in the kernel is named first, since more cores would only repeat it."""


class Change(NamedTuple):
    saving_us: float
    words: str


class Advice:
    def __init__(self, timing: Timing, slowest: Activity | None = None) -> None:
        self._timing, self._sites, core = timing, timing.trace.sites, timing.slowest_core
        self._activity = slowest or Activity(timing, core)
        self._core, self._lines = self._activity.trace, Profile(timing, [self._activity]).by_site
        self._working = timing.finish_us(core) - timing.begin_us(core)[1]
        self._busy = {PIPES.index(name): use * self._working for name, use in timing.pipe_use.items()}
        self._pipe = max(self._busy, key=self._busy.__getitem__)
        self._tiles = max(timing.trace.cores[timing.trace.twins[core]].tiles, default=0) + 1
        self._own = [action for action in self._activity.actions if not action.call]
        """What a library call does is not the learner's to change."""
        self._serving = max(timing.serving_us) / -(-len(timing.cores) // timing.trace.cores_at_once)

    @property
    def costliest(self) -> str:
        """On the busiest pipe, since that is where a saving shows."""
        lines = {site: each[self._pipe] for site, each in self._lines.items() if self._pipe in each and site != KERNEL}
        if not lines:
            return tr("No line of this kernel takes any time.")
        site = max(lines, key=lambda site: lines[site].busy_us)
        cost, place = lines[site], self._sites[site]
        waiting = cost.share * cost.stalls.get("barrier", 0) / cost.busy_us if cost.busy_us else 0
        also = tr("It waits {waiting:.0%} more for earlier results.", waiting=waiting) if waiting >= 0.1 else ""
        return sentences(
            tr(
                "The costliest line on {pipe}, the busiest pipe, is {place}: `{text}`. It works for {share:.0%} of "
                "the slowest core's time.",
                pipe=cost.pipe, place=place, text=place.text, share=cost.share,
            ),
            also,
        )  # fmt: skip

    @property
    def change(self) -> str:
        task_us, spell = self._timing.task_us, self._timing.trace.spelling or str
        flaws = [*self._overlap(), *self._scalar(), *self._conflicts(), *self._balance()]
        tile = list(self._larger_tile())
        first = [each for each in flaws if each.saving_us > _A_FLAW * task_us]
        first += [each for each in tile if each.saving_us > 0.7 * task_us]
        best = max(first or [*flaws, *tile, *self._cores()], default=None)
        return spell(best.words if best and best.saving_us > _WORTH_TRYING * task_us else self._at_the_limit())

    def _stalled(self, cause: str, call: str) -> dict[int, float]:
        """By site, the longest that any pipe waits for this cause at such a call, made for most tiles."""
        sites = {action.site for action in self._own if action.row.op.name == call}
        return {
            site: max(cost.stalls.get(cause, 0) for cost in each.values())
            for site, each in self._lines.items()
            if S in each and each[S].count >= max(self._tiles / 2, 2) and site in sites
        }

    def _overlap(self) -> Iterator[Change]:
        saving = self._working - max(self._busy[self._pipe], self._serving) - self._working / self._tiles / 2
        barriers = self._stalled("PIPE_ALL", "pipe_barrier")
        if sum(barriers.values()) > self._working / 4:
            site = self._sites[max(barriers, key=barriers.__getitem__)]
            yield Change(
                saving,
                tr(
                    "Try queues or flags in place of the barrier on line {line}, which stops every pipe.",
                    line=site.line,
                ),
            )
            return
        rows = (action.row for action in self._activity.actions if action.row.op.name == "alloc_tensor")
        reused = {self._core.buffers[row.dst.buffer].region for row in rows if row.flag and row.dst}
        if single := [region for region in self._core.regions if region in reused and region.buffers == 1]:
            names = listing([f"`{region.name}`" for region in single])
            if all(
                self._room(each.space) >= sum(r.buffer_bytes for r in single if r.space == each.space)
                for each in single
            ):
                yield Change(
                    saving, tr("Try a second buffer for {names}, so that the pipes need not take turns.", names=names)
                )
            else:
                yield Change(
                    saving,
                    tr("Try a second buffer for {names}, with tiles of half the size to make room.", names=names),
                )
            return
        for flag in ("MTE3_MTE2", "MTE3_V", "V_MTE2"):  # these guard memory that is used again
            waits = self._stalled(flag, "wait_flag")
            if sum(waits.values()) > self._working / 4:
                line = self._sites[max(waits, key=waits.__getitem__)].line
                yield Change(
                    saving,
                    tr(
                        "Try two buffers in turn, so that a tile need not wait for {flag} on line {line}.",
                        flag=flag,
                        line=line,
                    ),
                )

    def _room(self, space: int) -> int:
        chip = self._timing.trace.chip
        taken = max(region.end for region in self._core.regions if region.space == space and region.kind != "scratch")
        return (chip.usable_ub_bytes if space == UB else chip.spaces[space].nbytes) - taken

    def _scalar(self) -> Iterator[Change]:
        sites = {action.site for action in self._own if action.row.op.kind == SCALAR}
        if lost := {
            site: self._lines[site][S].busy_us + self._lines[site][S].stall_us for site in sites if site in self._lines
        }:
            line = self._sites[max(lost, key=lost.__getitem__)].line
            others = max(us for pipe, us in self._busy.items() if pipe != S)
            words = tr("Try vector instructions in place of the work on single elements on line {line}.", line=line)
            yield Change(min(sum(lost.values()), self._working - max(others, self._serving)), words)

    def _conflicts(self) -> Iterator[Change]:
        lost = {site: each[V].conflict_us for site, each in self._lines.items() if V in each}
        if any(lost.values()):
            line = self._sites[max(lost, key=lost.__getitem__)].line
            others = max(self._serving, *(us for pipe, us in self._busy.items() if pipe != V))
            words = tr("Try padding the buffers or strides of line {line}, to avoid its UB bank conflicts.", line=line)
            yield Change(min(sum(lost.values()), self._working - others), words)

    def _balance(self) -> Iterator[Change]:
        timing = self._timing
        if timing.balance < 0.75 and self._tiles > 1 and len({core.kind for core in timing.trace.cores}) == 1:
            saving = self._working - max(self._working * timing.balance, self._serving)
            yield Change(
                saving,
                tr(
                    "Try a more even split: the average core works {balance:.0%} as long as the slowest.",
                    balance=timing.balance,
                ),
            )

    @cached_property
    def _work_us(self) -> float:
        """The busiest pipe's work without each instruction's fixed costs, which larger tiles share out."""
        shape, work = self._timing.cores[self._activity.core].shape, self._activity.tracks.work
        cycles = {pipe: sum(map(shape.work.__getitem__, lane)) for pipe, lane in shape.lanes.items()}
        if V in cycles:
            cycles[V] -= costs.VECTOR_START_CYCLES * len(work[V].rows)
        elements = (cost for each in self._lines.values() if (cost := each.get(S)) and cost.bytes)
        return max(max(cycles.values()) / self._timing.trace.chip.clock_mhz, sum(cost.busy_us for cost in elements))

    def _larger_tile(self) -> Iterator[Change]:
        taken = max((region.end for region in self._core.regions if region.kind != "scratch"), default=0)
        if self._tiles < 4 or V not in self._busy or not taken:
            return
        growth = min(1 + self._room(UB) / taken, self._tiles / 2)
        if growth >= 1.5:
            saving = (self._working - max(self._work_us, self._serving)) * (1 - 1 / growth)
            words = tr(
                "Try a larger tile: UB has room, and each of a core's {tiles:,} tiles has fixed costs.",
                tiles=self._tiles,
            )
            yield Change(saving, words)

    def _cores(self) -> Iterator[Change]:
        timing, cost = self._timing, self._timing.cost
        kind = self._core.kind
        used = sum(core.kind == kind for core in timing.trace.cores)
        each_us = 0 if timing.trace.warm else cost.launch_per_core_us * len(timing.cores) / used
        latency = (cost.gm_latency_cycles + cost.l2_latency_cycles) / timing.trace.chip.clock_mhz
        fixed = min(max(latency, (self._working - self._work_us) / self._tiles), self._working)

        def estimate(cores: int) -> float:
            return each_us * cores + fixed + max((self._working - fixed) * used / cores, self._serving)

        best = min(range(1, kind.cores + 1), key=estimate)
        if used > kind.cores:
            words = tr(
                "Try fewer cores: the chip has {cores}, and each further one waits its turn and starts up again.",
                cores=kind.cores,
            )
            yield Change((used // kind.cores) * cost.start_cycles / timing.trace.chip.clock_mhz, words)
        elif best > used:
            words = tr(
                "Try more cores: this launch uses {used} of the chip's {amount}.",
                used=used,
                amount=kind.amount(kind.cores),
            )
            yield Change(estimate(used) - estimate(best), words)
        elif best < used:
            words = tr("Try fewer cores: each one adds to the launch, and there is too little work to repay that.")
            yield Change(estimate(used) - estimate(best), words)

    def _at_the_limit(self) -> str:
        if self._timing.bound == "launch":
            return tr("Most of the time is launch and start-up, so only fusing this kernel with another would help.")
        if self._timing.bound == "GM":
            return tr("Try moving fewer bytes, with a narrower type or by fusing this kernel with another.")
        return tr("Try doing less on the costliest line: no change of buffers, tiles or cores looks likely to help.")
