"""Kernels that would never end."""

from collections import Counter

from ascendlab.machine.errors import NotModelledError, Stop
from ascendlab.machine.isa import DATA, LOAD, SCALAR, Instruction
from ascendlab.machine.state import CoreState

INSTRUCTION_LIMIT = 2_000_000
_POLL_ROWS = 30_000


class Runaway:
    """Stops a launch at the first instruction past its limit, counted over all its cores."""

    def __init__(self, limit: int) -> None:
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
            core.report(
                "instruction-limit",
                f"the launch passed its limit of {self._limit:,} instructions, and was stopped",
                "look for a loop that never ends. If the kernel is really this long, use larger tiles, "
                "or raise the limit with asc.Device(instruction_limit=...) or --instruction-limit.",
                "The limit is the model's own, since it keeps every instruction. It says nothing of the chip.",
                site=core.rows.pop().site,
            )
            raise Stop
        if len(core.launch.cores) > 1 and this_turn % _POLL_ROWS == 0 and _polls(core.rows[-_POLL_ROWS:]):
            raise NotModelledError(
                f"Core {core.index} keeps polling GM for another core ({core.launch.sites[core.site]}). "
                "Polling is not modelled, because cores take turns here: use sync_all()."
            )
        return len(core.rows) + min(self._room - this_turn, _POLL_ROWS - 1 - this_turn % _POLL_ROWS)


def _polls(rows: list[Instruction]) -> bool:
    """Whether these rows only look at the same few places in GM, again and again."""
    places, scalar = set(), False
    for row in rows:
        if row.op.kind in DATA:
            if row.op.kind != LOAD and (row.op.kind != SCALAR or row.dst):
                return False
            scalar = scalar or row.op.kind == SCALAR
            if span := row.gm:
                places.add((span.array, span.start))
    return scalar and 0 < len(places) <= 64
