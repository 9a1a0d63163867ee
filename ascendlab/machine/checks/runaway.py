"""Kernels that would never end."""

from collections import Counter
from typing import NoReturn

from ascendlab.machine.checks.polls import PATIENCE, Polls
from ascendlab.machine.errors import Stop
from ascendlab.machine.state import CoreState
from ascendlab.wording import tr

INSTRUCTION_LIMIT = 2_000_000


class Runaway:
    """Stops a launch at the first instruction past its limit, counted over all its cores."""

    def __init__(self, limit: int, polls: Polls) -> None:
        self._polls = polls
        self._limit = self._room = limit
        self._counted: Counter[int] = Counter()
        """By core, the rows of its turns that are over. They have been taken from the room."""

    def end_turn(self, core: CoreState) -> None:
        self._room -= len(core.rows) - self._counted[core.index]
        self._counted[core.index] = len(core.rows)

    def check(self, core: CoreState) -> int:
        """Returns the row at which to check again."""
        this_turn = len(core.rows) - self._counted[core.index]
        if this_turn > self._room:
            message = tr("the launch passed its limit of {limit:,} instructions, and was stopped", limit=self._limit)
            self._stop(core, message, core.rows.pop().site)
        if this_turn % PATIENCE == 0:
            self._polls.notice(core.rows[-PATIENCE:])
        return len(core.rows) + min(self._room - this_turn, PATIENCE - 1 - this_turn % PATIENCE)

    def foresee(self, core: CoreState, rows: int) -> None:
        """A library call knows that the launch will have about this many rows, so there is no need to wait for them."""
        if rows > self._limit:
            message = tr(
                "the launch needs about {rows:,} instructions, past its limit of {limit:,} instructions, and was "
                "stopped",
                rows=rows,
                limit=self._limit,
            )
            self._stop(core, message, core.site)

    def _stop(self, core: CoreState, message: str, site: int) -> NoReturn:
        core.report(
            "instruction-limit",
            message,
            tr(
                "look for a loop that never ends. If the kernel is really this long, use larger tiles, or raise the "
                "limit with asc.Device(instruction_limit=...) or --instruction-limit."
            ),
            tr("The limit is the model's own, since it keeps every instruction. It says nothing of the chip."),
            site=site,
        )
        raise Stop
