"""Mixed mode: the vector cores of a group post their Matmul calls, and its cube core carries them out in turn."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ascendlab.language.adv.library import grouped
from ascendlab.language.adv.matmul import checks
from ascendlab.language.adv.matmul.engine import Engine
from ascendlab.language.events import barrier
from ascendlab.machine import cross_core
from ascendlab.machine.core import Core
from ascendlab.machine.hardware import FIX, L1, MTE1, MTE2, MTE3
from ascendlab.machine.isa import LOAD, STORE, Instruction
from ascendlab.machine.trace import Buffer, Region
from ascendlab.wording import later, tr

_READY, _POSTED, FIRST_ANSWER = 1000, 1001, 1003
"""Private flags between the cores: one for each client's messages, and one for each object's answers."""


class Message(NamedTuple):
    name: str
    site: int
    callers: tuple[int, ...]
    work: Callable[[Engine], None]
    knows: int
    """The server's last write that the client had heard of."""
    keeps: bool
    """Whether the server must stay with this client, whose tile or blocks it holds."""


class Server:
    def __init__(self, cube: Core, engine: Engine) -> None:
        self.core, self._engine, self.site = cube, engine, cube.site
        self.clients = list(cube.launch.group_of(cube.index))[1:]
        self._posted: dict[int, deque[Message]] = {}
        """By client, from when it registers."""
        self._gone: set[int] = set()
        self._in_l1: dict[tuple[int, int], Buffer] = {}
        """By client and its TSCM buffer, the memory behind that."""
        self._l1_top = cube.chip.spaces[L1].nbytes
        self._written: dict[int, range] = {}
        """By client, the rows of its last message that wrote to GM."""

    @staticmethod
    def join(client: Core) -> "Server":
        cross_core.wait(client, _READY, later("the cube core's register_matmul"))
        server: Server = client.shared.libraries[client.launch.group_of(client.index)[0]]
        server._posted[client.index] = deque()
        client.proxy = partial(server._copy_for, client)
        client.at_end.append(lambda: server._gone.add(client.index))
        return server

    def post(self, client: Core, name: str, work: Callable[[Engine], None], keeps: bool) -> None:
        """A message leaves by MTE3, so it follows the client's earlier copies to GM."""
        callers = client.trace.callers_at(len(client.rows))
        knows = client.ordering.heard[self.core.index][FIX]
        self._posted[client.index].append(Message(name, client.site, callers, work, knows, keeps))
        _signal(client, MTE3, _POSTED + self.clients.index(client.index), self.core.index)

    def behind(self, client: Core, buffer: Buffer) -> Buffer:
        """A vector core's TSCM buffers lie in its cube core's L1, from the top down."""
        if (key := (client.index, buffer.span.buffer)) not in self._in_l1:
            nbytes, name = buffer.region.buffer_bytes, client.names.of(buffer.region)
            self._l1_top -= nbytes
            region = Region("tbuf", "TSCM", buffer.region.site, self._l1_top, nbytes, 1, name, space=L1)
            (self._in_l1[key],) = self.core.add_region(region)
        return self._in_l1[key]

    def _copy_for(self, client: Core, load: Instruction) -> bool:
        if (
            not load.dst
            or load.op.kind != LOAD
            or (own := client.trace.buffers[load.dst.buffer]).region.position != "TSCM"
        ):
            return False
        client.rows.pop()
        client.one_offs += 1
        place = self.behind(client, own).span
        shift = place.start - own.span.start
        dst = replace(load.dst, start=load.dst.start + shift, end=load.dst.end + shift, buffer=place.buffer)
        dst.legal_range = dst.legal_range and (place.start, place.end)

        def copy(engine: Engine) -> None:
            barrier(self.core, MTE2, MTE1)
            self.core.issue(Instruction(load.op, MTE2, load.site, dst, load.srcs, load.args))
            barrier(self.core, MTE1, MTE2)

        self.post(client, "data_copy", copy, keeps=False)
        return True

    def answer(self, number: int, *clients: int) -> None:
        _signal(self.core, FIX, number, *clients)

    def serve(self) -> None:
        core, turns, kept = self.core, deque(self.clients), None
        core.shared.libraries[core.index] = self
        core.shared.counters.excused.add(_READY)
        _signal(core, MTE3, _READY, *self.clients)

        def waiting() -> list[int]:
            return [each for each in (turns if kept is None or over(kept) else [kept]) if self._posted.get(each)]

        def over(client: int) -> bool:
            return client in self._gone and not self._posted[client]

        while waiting() or self._idle(lambda: bool(waiting()) or all(map(over, turns))) and waiting():
            client = waiting()[0]
            message = self._posted[client].popleft()
            core.site, kept = message.site, client if message.keeps else None
            core.trace.callers.append((len(core.rows), message.callers))
            cross_core.wait(core, _POSTED + self.clients.index(client))
            with grouped(core, message.name) as call:
                call.facts["served"] = True
                message.work(self._engine)
            self._check(client, range(call.first, call.end), message.knows)
            turns.rotate(-1 - turns.index(client))
        core.site = self.site

    def _check(self, client: int, rows: range, known_to: int) -> None:
        """One cube core writes for both clients in turn, so its own checks cannot see that their shares overlap."""
        if self._l1_top < self._engine.l1_end:
            message = tr("the TSCM buffers of the vector cores do not fit in L1 beside Matmul's own")
            self.core.halt(
                "memory-overflow", message, tr("make them smaller, or tile with less: see set_buffer_space.")
            )
        for other, theirs in self._written.items():
            if other != client:
                unordered = range(max(theirs.start, known_to + 1), theirs.stop)
                checks.shares_apart(self.core, (other, client), unordered, rows)
        if any(self.core.rows[row].op.kind == STORE for row in rows):
            self._written[client] = rows

    def _idle(self, condition: Callable[[], bool]) -> bool:
        """If no core can go on, a client that waits explains it, unless one has ended without a word."""
        core = self.core
        core.shared.waiting[core.index] = cross_core.Waiting(len(core.rows) - 1, later("the next Matmul call"))
        woken = core.block_until(condition)
        del core.shared.waiting[core.index]
        absent = [each for each in self.clients if each not in self._posted and not core.launch.cores[each].halted]
        if absent and not woken:
            core.report(
                "deadlock",
                tr(
                    "{core} ends without register_matmul, and its cube core waits for it",
                    core=core.launch.core_name(absent[0]),
                ),
                tr("every core must register, also one with no work. For the cube core alone, use matmul_cube_only."),
                tr("In mixed mode the cube core serves its vector cores until each has said that it is done."),
                site=self.site,
            )
        return woken


def _signal(core: Core, pipe: int, number: int, *receivers: int) -> None:
    core.issue(Instruction(cross_core.SET_FLAG, pipe, core.site, args=(number, ((core.index,), receivers))))
