"""Queues own buffers and order the pipes. Each call is bookkeeping on S plus one flag operation.

alloc_tensor   wait for the buffer's *free* flag, if it has been used before
enque          set its *ready* flag
deque          wait for its *ready* flag
free_tensor    set its *free* flag
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import cycle
from typing import Any, NoReturn

from ascendlab.language import operands, positions
from ascendlab.language.enums import TPosition
from ascendlab.language.pipe import BufferOwner, EventIds, TPipe
from ascendlab.language.tensors import LocalTensor, tensor_of
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import EVENT_IDS, GM, L0C, UB
from ascendlab.machine.isa import SET, WAIT, Event, Flag, Instruction, Op
from ascendlab.machine.trace import ALLOCATED, DEQUEUED, FREE, QUEUED, Buffer, Region
from ascendlab.wording import later, listing, plural, sentences, tr

ALLOC, ENQUE = Op("alloc_tensor", WAIT, execute.forget), Op("enque", SET)
DEQUE, FREE_TENSOR = Op("deque", WAIT), Op("free_tensor", SET)
FIRST_FREE, LAST_FREE = Op("init_buffer", SET), Op("free_all_event", WAIT)


_LEFT = {
    ALLOCATED: later("This is where it was allocated."),
    QUEUED: later("This is where it was enqueued, and never dequeued."),
    DEQUEUED: later("This is where it was dequeued."),
}


def _held(state: str, line: int) -> str:
    if state == ALLOCATED:
        return tr("allocated on line {line}", line=line)
    return tr("queued on line {line}", line=line) if state == QUEUED else tr("dequeued on line {line}", line=line)


def _spaces(src: TPosition, dst: TPosition) -> tuple[int, int]:
    source, target = (positions.SPACES.get(positions.name_of(each), -1) for each in (src, dst))
    return source, target


def _decode(core: Core, op: Op, pipe: int, buffer: Buffer, flag: Flag | None) -> Instruction:
    """A loop makes the same queue call on each tile, and one instruction serves them all."""
    instruction = Instruction(op, pipe, core.site, buffer.span, flag=flag)
    return buffer.decoded.setdefault((op, core.site, flag or pipe), instruction)


def _hand_out(buffer: Buffer, wanted: Any) -> LocalTensor | None:
    if type(wanted) is not LocalTensor:
        return tensor_of(buffer, as_dtype(wanted))
    wanted.point_at(tensor_of(buffer, wanted.dtype))
    return None


class TQueBind(BufferOwner):
    """A queue between two positions. From VECIN to VECOUT, one buffer serves for both the load and the store."""

    def __init__(
        self, src: TPosition = TPosition.VECIN, dst: TPosition = TPosition.VECIN, depth: int = 0, mask: int = 0
    ) -> None:
        source, target = _spaces(src, dst)
        self.position = positions.local(src if source in (UB, L0C) or target == GM else dst)
        if (source, target) not in positions.READY:
            start, end = map(positions.name_of, (src, dst))
            raise NotModelledError(
                tr("A queue from {start} to {end} is not modelled: this chip has no such path.", start=start, end=end)
            )
        if not isinstance(depth, int) and not float(depth).is_integer() or depth < 0:
            raise ValueError(tr("A queue's depth is a whole number from 0 up, not {depth!r}.", depth=depth))
        self._depth = int(depth)
        self._ready = positions.READY[source, target]
        self._free = self._ready[1], self._ready[0]
        self._region: Region | None = None
        self._buffers: list[Buffer] = []
        self._fifo: list[Buffer] = []
        self._turns: Iterator[Buffer] = iter(())
        self._ready_ids: list[EventIds] = []
        self._free_ids: list[EventIds] = []
        """Where each buffer takes its ids from: the TPipe's common stock, or at depth 0 one id of its own."""

    def attach(self, core: Core, pipe: TPipe, buffers: list[Buffer]) -> None:
        self._pipe, self._region, self._buffers = pipe, buffers[0].region, buffers
        self._fifo, self._turns, self._ready_ids, self._free_ids = [], cycle(buffers), [], []
        for buffer in buffers:
            buffer.state, buffer.usable = FREE, -1
            if self._depth == 0:
                self._ready_ids.append(pipe.set_aside(core, self._ready))
                self._free_ids.append(pipe.set_aside(core, self._free))
                self._set(core, FIRST_FREE, buffer, self._free_ids[-1])
        if self._depth:
            self._ready_ids, self._free_ids = ([pipe.ids(event)] * len(buffers) for event in (self._ready, self._free))

    def detach(self, core: Core) -> None:
        self._wait_for_free_flags(core)
        for buffer in self._buffers:
            if buffer.state != FREE:
                core.flags.excused.add(buffer.flag)
                core.report(
                    "leak",
                    tr("a tensor of `{name}` is never freed", name=core.names.of(buffer.region)),
                    tr("call free_tensor after the tensor's last use."),
                    sentences(_LEFT[buffer.state], tr("One more tile would find no free buffer.")),
                    site=buffer.site,
                    severity=WARNING,
                )
        self._region, self._buffers, self._fifo = None, [], []

    def _set(self, core: Core, op: Op, buffer: Buffer, ids: EventIds) -> None:
        flag = buffer.flag = ids.flags[heappop(ids.unused)]
        buffer.unused_ids = ids.unused
        if flag.id >= EVENT_IDS and ids is self._pipe.ids(ids.event):
            self._pipe.run_out(core, ids.event)
        core.issue(buffer.decoded.get((op, core.site, flag)) or _decode(core, op, flag.source, buffer, flag))

    def _wait(self, core: Core, op: Op, buffer: Buffer, event: Event) -> None:
        flag = buffer.flag
        if flag:
            buffer.flag = None
            heappush(buffer.unused_ids, flag.id)
            if flag.event != event:
                flag = Flag(*event, flag.id)
        core.issue(buffer.decoded.get((op, core.site, flag)) or _decode(core, op, event[1], buffer, flag))

    def alloc_tensor(self, dtype: Any = None, *, tensor: LocalTensor | None = None) -> Any:
        """The next free buffer, round robin. Given a tensor rather than a type, it points that tensor at the buffer."""
        core = enter()
        for _ in self._buffers:
            buffer = next(self._turns)
            if buffer.state is FREE:
                break
        else:
            self._no_free_buffer(core)
        buffer.usable = buffer.lease = buffer.lease + 1
        buffer.state, buffer.site = ALLOCATED, core.site
        self._wait(core, ALLOC, buffer, self._free)
        return tensor_of(buffer, dtype) if type(dtype) is DataType else _hand_out(buffer, tensor or dtype)

    def enque(
        self, tensor: LocalTensor, src_user_pos: TPosition | None = None, dst_user_pos: TPosition | None = None
    ) -> bool:
        """Hand a tensor to the next pipe, once the present one has finished with it."""
        core = enter()
        buffer = tensor.buffer if type(tensor) is LocalTensor else None
        if not buffer or buffer.region is not self._region or tensor.lease != buffer.usable:
            self._cannot_enque(core, tensor)
            return True
        if self._fifo and len(self._fifo) >= self._depth > 0:
            core.report(
                "queue-misuse",
                tr("`{name}` is full: its depth is {depth}", name=self._name(core), depth=self._depth),
                tr("deque a tensor before the next enque, or declare the queue with a greater depth."),
                tr("Depth counts tensors between enque and deque, not buffers. The device would lose the oldest one."),
            )
        self._fifo.append(buffer)
        buffer.state, buffer.usable, buffer.site = QUEUED, -1, core.site
        ids = self._ready_ids[buffer.slot]
        if src_user_pos is not None and (event := self._user_event(core, src_user_pos, dst_user_pos)) != ids.event:
            ids = self._pipe.ids(event)
        self._set(core, ENQUE, buffer, ids)
        return True

    def deque(
        self, dtype: Any = None, src_user_pos: TPosition | None = None, dst_user_pos: TPosition | None = None,
        *, tensor: LocalTensor | None = None,
    ) -> Any:  # fmt: skip
        """The oldest tensor in the queue. Later work of the next pipe waits until it is ready."""
        core = enter()
        if not self._fifo:
            core.halt(
                "queue-misuse",
                tr("deque finds `{name}` empty", name=self._name(core)),
                tr("each deque needs an enque on the same queue before it."),
                tr("The device would hand back a stale tensor and wait for nothing."),
            )
        buffer = self._fifo.pop(0)
        buffer.state, buffer.usable, buffer.site = DEQUEUED, buffer.lease, core.site
        event = self._ready if src_user_pos is None else self._user_event(core, src_user_pos, dst_user_pos)
        self._wait(core, DEQUE, buffer, event)
        return tensor_of(buffer, dtype) if type(dtype) is DataType else _hand_out(buffer, tensor or dtype)

    def free_tensor(self, tensor: LocalTensor) -> None:
        """Give a tensor's buffer back, for use once the present pipe has finished with it."""
        core = enter()
        buffer = tensor.buffer if type(tensor) is LocalTensor else None
        if not buffer or buffer.region is not self._region or tensor.lease != buffer.usable:
            self._cannot_free(core, tensor)
            return
        buffer.state, buffer.usable, buffer.site = FREE, -1, core.site
        self._set(core, FREE_TENSOR, buffer, self._free_ids[buffer.slot])

    def free_all_event(self) -> None:
        """Wait for this queue's free flags, which makes their ids available to other queues."""
        self._wait_for_free_flags(enter())

    def _wait_for_free_flags(self, core: Core) -> None:
        for buffer in self._buffers:
            if buffer.state is FREE and buffer.flag:
                self._wait(core, LAST_FREE, buffer, self._free)

    def vacant_in_que(self) -> bool:
        return len(self._fifo) < self._depth

    def has_tensor_in_que(self) -> bool:
        return bool(self._fifo)

    def get_tensor_count_in_que(self) -> int:
        return len(self._fifo)

    def has_idle_buffer(self) -> bool:
        return any(buffer.state is FREE for buffer in self._buffers)

    # Misuse

    def enqueue(self, *_: Any) -> NoReturn:
        raise AttributeError(tr("A queue's calls are spelt enque and deque."))

    dequeue = enqueue

    def _user_event(self, core: Core, src: TPosition, dst: Any) -> Event:
        if (ends := _spaces(src, dst)) not in positions.READY or ends == (UB, UB):
            core.halt(
                "bad-parameter", tr("these positions name no stage of a queue"), tr("use GM, VECIN or VECOUT, GM.")
            )
        return positions.READY[ends]

    def _name(self, core: Core) -> str:
        if self._region is None:
            hint = tr("call pipe.init_buffer(queue, buffers, bytes) first.")
            core.halt("queue-misuse", tr("this queue has no buffers"), hint)
        return core.names.of(self._region)

    def _no_free_buffer(self, core: Core) -> None:
        name = self._name(core)
        held = [_held(each.state, core.line_at(each.site)) for each in self._buffers]
        core.halt(
            "queue-misuse",
            tr(
                "`{name}` has no free buffer: it has {buffers}, {fromkeys}",
                name=name,
                buffers=plural(len(held), "buffer"),
                fromkeys=listing(list(dict.fromkeys(held))),
            ),
            tr("call {name}.free_tensor on each tensor after its last use.", name=name),
            tr("Nothing else can free one, so the device would search for ever."),
        )

    def _own_buffer(self, core: Core, call: str, tensor: LocalTensor) -> Buffer:
        name = self._name(core)
        operands.check_locals(core, call, tensor)
        if not tensor.buffer or tensor.buffer.region is not self._region:
            owner = f"`{core.names.of(tensor.buffer.region)}`" if tensor.buffer else tr("no queue")
            core.halt(
                "queue-misuse",
                tr("{call} on `{name}` is given a tensor that belongs to {owner}", call=call, name=name, owner=owner),
                tr("a tensor goes back to the queue that allocated it."),
                tr("The device does not check, and would set the wrong pipe's flag."),
            )
        return tensor.buffer

    def _cannot_enque(self, core: Core, tensor: LocalTensor) -> None:
        buffer = self._own_buffer(core, "enque", tensor)
        line = core.line_at(buffer.site)
        if tensor.lease == buffer.lease and buffer.state is QUEUED:
            message = tr("this tensor is already in `{name}`, since line {line}", name=self._name(core), line=line)
            core.report("queue-misuse", message, tr("enque a tensor once, and deque it before the next enque."))
        else:
            message = tr("enque is given a tensor of `{name}` that has been freed", name=self._name(core))
            core.halt("queue-misuse", message, tr("the order is alloc_tensor, enque, deque, free_tensor."))

    def _cannot_free(self, core: Core, tensor: LocalTensor) -> None:
        buffer = self._own_buffer(core, "free_tensor", tensor)
        name, line = self._name(core), core.line_at(buffer.site)
        if tensor.lease != buffer.lease or buffer.state is FREE:
            message = tr("a tensor of `{name}` is freed twice", name=name)
            if tensor.lease == buffer.lease:
                message = tr("a tensor of `{name}` is freed twice, first on line {line}", name=name, line=line)
            core.report("queue-misuse", message, tr("free each tensor once."))
            return
        core.report(
            "queue-misuse",
            tr("a tensor is freed while it is still in the queue `{name}`", name=name),
            tr("call {name}.deque first, and free the tensor that it returns.", name=name),
            tr("The flag that enque set on line {line} is never awaited.", line=line),
            key=("queued", buffer.site),
        )
        self._fifo.remove(buffer)
        self._wait(core, LAST_FREE, buffer, buffer.flag.event if buffer.flag else self._ready)
        buffer.usable = buffer.lease
        self.free_tensor(tensor)


class TQue(TQueBind):
    """A queue of VECIN buffers (from MTE2 to V), of VECOUT buffers (from V to MTE3), or of a cube core's.

    `depth` is how many tensors may be between `enque` and `deque`. Double buffering is `init_buffer`'s second argument.
    """

    def __init__(self, pos: TPosition = TPosition.VECIN, depth: int = 1, mask: int = 0) -> None:
        source, target = positions.ENDS.get(positions.local(pos), "VECCALC VECCALC").split()
        super().__init__(TPosition[source], TPosition[target], depth, mask)
