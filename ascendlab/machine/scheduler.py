"""Runs the cores one at a time, in a fixed order, so that two runs of a kernel leave the same trace."""

from collections.abc import Callable
from contextvars import copy_context

from greenlet import getcurrent, greenlet


class Scheduler:
    """A core runs until it ends or blocks. When all have done so, those that can go on do, lowest number first.

    A greenlet is a call stack that can be set aside, so a blocked core keeps its place in the middle of the kernel.
    """

    def __init__(self) -> None:
        self._main = getcurrent()
        self._blocked: dict[int, tuple[Callable[[], bool], greenlet]] = {}
        self._doubtful: set[int] = set()
        """The blocked cores that may only seem to wait."""

    def run(self, cores: int, run_core: Callable[[int], None]) -> None:
        unstarted, context = iter(range(cores)), copy_context()

        def start_cores() -> bool:
            for core in unstarted:
                context.copy().run(run_core, core)
            return True

        try:
            while not greenlet(start_cores).switch():
                pass  # a core has blocked, and keeps that greenlet
            while self._blocked:
                ready = [core for core, (condition, _) in self._blocked.items() if condition()]
                for core in sorted(ready) or sorted(self._doubtful)[:1] or sorted(self._blocked):
                    self._doubtful.discard(core)
                    self._blocked.pop(core)[1].switch(bool(ready))
        finally:
            for _, stack in self._blocked.values():
                stack.throw()

    def block_until(self, core: int, condition: Callable[[], bool], doubtful: bool = False) -> bool:
        """Let the other cores run until `condition` holds. False means that no core can go on.

        That is a deadlock, unless this core is `doubtful`: it is then woken alone, to see whether its loop ends.
        """
        self._blocked[core] = condition, getcurrent()
        if doubtful:
            self._doubtful.add(core)
        return self._main.switch()
