"""Mixed mode: the vector cores of a group post their Matmul calls, and its cube core carries them out in turn."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ascendlab.language.adv.library import grouped
from ascendlab.language.adv.matmul.engine import Engine
from ascendlab.machine import cross_core
from ascendlab.machine.core import Core
from ascendlab.machine.hardware import FIX, MTE3
from ascendlab.machine.isa import Instruction

_READY, _POSTED, FIRST_ANSWER = 1000, 1001, 1003
"""Private flags between the cores: one for each client's messages, and one for each object's answers."""


class Message(NamedTuple):
    name: str
    site: int
    callers: tuple[int, ...]
    work: Callable[[Engine], None]
    keeps: bool
    """Whether the server must stay with this client, whose tile or blocks it holds."""


class Server:
    def __init__(self, cube: Core, engine: Engine) -> None:
        self.core, self._engine, self.site = cube, engine, cube.site
        self.clients = list(cube.launch.group_of(cube.index))[1:]
        self._posted: dict[int, deque[Message]] = {}
        """By client, from when it registers."""
        self._gone: set[int] = set()

    @staticmethod
    def join(client: Core) -> "Server":
        cross_core.wait(client, _READY, "the cube core's register_matmul")
        server: Server = client.shared.libraries[client.launch.group_of(client.index)[0]]
        server._posted[client.index] = deque()
        client.at_end.append(lambda: server._gone.add(client.index))
        return server

    def post(self, client: Core, name: str, work: Callable[[Engine], None], keeps: bool) -> None:
        """A message leaves by MTE3, so it follows the client's earlier copies to GM."""
        callers = client.trace.callers_at(len(client.rows))
        self._posted[client.index].append(Message(name, client.site, callers, work, keeps))
        _signal(client, MTE3, _POSTED + self.clients.index(client.index), self.core.index)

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
            turns.rotate(-1 - turns.index(client))
        core.site = self.site

    def _idle(self, condition: Callable[[], bool]) -> bool:
        """If no core can go on, a client that waits explains it, unless one has ended without a word."""
        core = self.core
        core.shared.waiting[core.index] = cross_core.Waiting(len(core.rows) - 1, "the next Matmul call")
        woken = core.block_until(condition)
        del core.shared.waiting[core.index]
        absent = [each for each in self.clients if each not in self._posted and not core.launch.cores[each].halted]
        if absent and not woken:
            core.report(
                "deadlock",
                f"{core.launch.core_name(absent[0])} ends without register_matmul, and its cube core waits for it",
                "every core must register, also one with no work. For the cube core alone, use matmul_cube_only.",
                "In mixed mode the cube core serves its vector cores until each has said that it is done.",
                site=self.site,
            )
        return woken


def _signal(core: Core, pipe: int, number: int, *receivers: int) -> None:
    core.issue(Instruction(cross_core.SET_FLAG, pipe, core.site, args=(number, ((core.index,), receivers))))
