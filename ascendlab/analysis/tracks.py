"""A core's schedule as arrays, pipe by pipe: when each works, and what it waits for in between."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ascendlab.analysis.program import SEVERAL
from ascendlab.analysis.schedule import ISSUE, NOT_YET, CoreSchedule
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import S
from ascendlab.machine.isa import SYNC_ALL
from ascendlab.machine.trace import NEVER


class Track(NamedTuple):
    """Stretches of one pipe's time, in order and in microseconds, each with its row."""

    rows: Array
    start: Array
    end: Array


class Tracks:
    def __init__(self, times: CoreSchedule, late: dict[int, int], start_cycles: float, mhz: float) -> None:
        self._times, self._late, self._mhz = times, late, mhz
        self._first = (times.begin + start_cycles) / mhz

    @cached_property
    def work(self) -> dict[int, Track]:
        """By pipe. The work of S is the issuing of every row."""
        times, tracks = self._times, {}
        start, end, issued = (np.array(each, float) for each in (times.start, times.end, times.issued))
        for pipe, lane in times.shape.lanes.items():
            rows = np.array(lane, int)
            if pipe == S:
                began = np.concatenate(([self._first], issued / self._mhz))
                began[list(times.resumed)] = np.array(list(times.resumed.values())) / self._mhz
                began[rows] = start[rows] / self._mhz
                rows = np.flatnonzero(issued != NOT_YET)
                tracks[pipe] = Track(rows, began[rows], issued[rows] / self._mhz)
            else:
                rows = rows[end[rows] > start[rows]]
                tracks[pipe] = Track(rows, start[rows] / self._mhz, end[rows] / self._mhz)
        return tracks

    @cached_property
    def gaps(self) -> dict[int, tuple[Track, Array]]:
        """By pipe: the gap before each row that started late, and the row whose wait held it back, or ISSUE.

        A wait that never ends lasts until the core stops.
        """
        times, rows, found = self._times, self._times.shape.rows, {}
        causes = np.full(len(rows), ISSUE)
        causes[list(times.cause)] = list(times.cause.values())
        stuck = {rows[index].pipe: index for index in sorted(self._late, reverse=True) if self._late[index] == NEVER}
        for pipe, work in self.work.items():
            idle = np.concatenate(([self._first], work.end))
            late = work.start > idle[:-1] + 1e-9
            gaps = Track(work.rows[late], idle[:-1][late], work.start[late])
            held_by = causes[gaps.rows]
            if pipe == S:
                held_by = np.where(np.isin(gaps.rows, list(times.resumed)), gaps.rows, held_by)
                held_by -= np.isin(gaps.rows, self._after_sync_all)
            held_by = np.where(held_by == ISSUE, self._holding_s(gaps), held_by)
            if pipe in stuck and idle[-1] < times.finish / self._mhz:
                gaps = Track(*map(np.append, gaps, (stuck[pipe], idle[-1], times.finish / self._mhz)))
                held_by = np.append(held_by, stuck[pipe])
            found[pipe] = gaps, held_by
        return found

    def awaited(self, rows: Array) -> Array:
        """For each of these rows, the one that it waited for longest, or NONE."""
        times = self._times
        awaited = times.shape.sole[rows]
        several = awaited == SEVERAL
        awaited[several] = [max(times.shape.after[row], key=times.done.__getitem__) for row in rows[several].tolist()]
        return awaited

    @cached_property
    def _after_sync_all(self) -> list[int]:
        return [index for index in self._times.resumed if self._times.shape.rows[index - 1].op.kind == SYNC_ALL]

    @cached_property
    def _holds(self) -> tuple[Array, Array]:
        """The rows at which S had to wait, and when it went on."""
        times, met = self._times, set(self._after_sync_all)
        resumed = {index: times.start[index] for index in times.shape.stops if index in times.cause}
        resumed |= {ISSUE: 0.0} | {index - (index in met): time for index, time in times.resumed.items()}
        rows = sorted(resumed)
        return np.array(rows), np.array([resumed[row] for row in rows]) / self._mhz

    def _holding_s(self, gaps: Track) -> Array:
        """For each gap, the row at which S itself waited for most of it, or else ISSUE."""
        rows, resumed = self._holds
        last = np.searchsorted(rows, gaps.rows) - 1
        return np.where(resumed[last] > (gaps.start + gaps.end) / 2, rows[last], ISSUE)
