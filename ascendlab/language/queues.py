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

from ascendlab.language import operands
from ascendlab.language.enums import TPosition
from ascendlab.language.pipe import FIRST_MADE_UP, TPipe
from ascendlab.language.tensors import LocalTensor, tensor_of, ub_position
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.machine.findings import WARNING
from ascendlab.machine.intervals import listing, plural
from ascendlab.machine.trace import (
    ALLOCATED,
    DEQUEUED,
    FREE,
    MTE2,
    MTE3,
    NO_FLAG,
    QUEUED,
    SET,
    WAIT,
    Buffer,
    Op,
    Region,
    Row,
    V,
    event_of,
)  # fmt: skip

ALLOC, ENQUE = Op("alloc_tensor", WAIT, execute.forget), Op("enque", SET)
DEQUE, FREE_TENSOR = Op("deque", WAIT), Op("free_tensor", SET)
FIRST_FREE, LAST_FREE = Op("init_buffer", SET), Op("free_all_event", WAIT)

_INWARD, _OUTWARD = (TPosition.GM, TPosition.VECIN), (TPosition.VECOUT, TPosition.GM)
_READY = {_INWARD: event_of(MTE2, V), _OUTWARD: event_of(V, MTE3)}
_THROUGH = event_of(MTE2, MTE3)


def _reverse(event: int) -> int:
    return event_of(event & 3, event >> 2)


def _hand_out(buffer: Buffer, wanted: Any) -> LocalTensor | None:
    if type(wanted) is not LocalTensor:
        return tensor_of(buffer, as_dtype(wanted))
    wanted.point_at(tensor_of(buffer, wanted.dtype))
    return None


class TQueBind:
    """A queue between two positions. From VECIN to VECOUT, one buffer serves for both the load and the store."""

    def __init__(
        self, src: TPosition = TPosition.VECIN, dst: TPosition = TPosition.VECIN, depth: int = 0, mask: int = 0
    ) -> None:
        self.position = ub_position(dst if src == TPosition.GM else src)
        if dst != TPosition.GM:
            ub_position(dst)
        if not isinstance(depth, int) and not float(depth).is_integer() or depth < 0:
            raise ValueError(f"A queue's depth is a whole number from 0 up, not {depth!r}.")
        self._depth = int(depth)
        self._ready = _READY.get((src, dst), _THROUGH)
        self._free = _reverse(self._ready)
        self._region: Region | None = None
        self._buffers: list[Buffer] = []
        self._fifo: list[Buffer] = []
        self._turns: Iterator[Buffer] = iter(())
        self._fixed_ids: list[dict[int, int]] = []
        """At depth 0, each buffer's own flag for each event."""

    def attach(self, core: Core, pipe: TPipe, buffers: list[Buffer]) -> None:
        self._pipe, self._region, self._buffers = pipe, buffers[0].region, buffers
        self._fifo, self._fixed_ids, self._unused, self._turns = [], [], pipe.unused, cycle(buffers)
        for buffer in buffers:
            buffer.state, buffer.usable = FREE, -1
            if self._depth == 0:
                self._fixed_ids.append({event: pipe.take_flag(core, event) for event in (self._ready, self._free)})
                self._set(core, FIRST_FREE, buffer, self._free)

    def detach(self, core: Core) -> None:
        self._wait_for_free_flags(core)
        for buffer in self._buffers:
            if buffer.state != FREE:
                core.excused_flags.add(buffer.flag)
                left = "enqueued, and never dequeued" if buffer.state == QUEUED else buffer.state
                core.report(
                    "leak",
                    f"a tensor of `{core.names.of(buffer.region)}` is never freed",
                    "call free_tensor after the tensor's last use.",
                    f"This is where it was {left}. One more tile would find no free buffer.",
                    site=buffer.site,
                    severity=WARNING,
                )
        self._region, self._buffers, self._fifo = None, [], []

    def _set(self, core: Core, op: Op, buffer: Buffer, event: int) -> None:
        if self._depth or event not in self._fixed_ids[buffer.slot]:
            flag = buffer.flag = heappop(self._unused[event])
            if flag >= FIRST_MADE_UP:
                self._pipe.run_out(core, event)
        else:
            flag = buffer.flag = self._fixed_ids[buffer.slot][event]
        row = buffer.rows.get(op)  # a loop makes the same call on each tile, and one row object serves them all
        if row is None or row.flag != flag or row.site != core.site:
            row = buffer.rows[op] = Row(op, event >> 2, core.site, buffer.span, (), (), flag)
        core.issue(row)

    def _wait(self, core: Core, op: Op, buffer: Buffer, event: int) -> None:
        flag, buffer.flag = buffer.flag, NO_FLAG
        if flag != NO_FLAG:
            raised = flag & 15
            if self._depth or flag not in self._fixed_ids[buffer.slot].values():
                heappush(self._unused[raised], flag)
            if raised != event:
                flag += event - raised
        row = buffer.rows.get(op)
        if row is None or row.flag != flag or row.site != core.site:
            row = buffer.rows[op] = Row(op, event & 3, core.site, buffer.span, (), (), flag)
        core.issue(row)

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
                f"`{self._name(core)}` is full: its depth is {self._depth}",
                "deque a tensor before the next enque, or declare the queue with a greater depth.",
                "Depth counts tensors between enque and deque, not buffers. The device would lose the oldest one.",
            )
        self._fifo.append(buffer)
        buffer.state, buffer.usable, buffer.site = QUEUED, -1, core.site
        event = self._ready if src_user_pos is None else self._user_event(core, src_user_pos, dst_user_pos)
        self._set(core, ENQUE, buffer, event)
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
                f"deque finds `{self._name(core)}` empty",
                "each deque needs an enque on the same queue before it.",
                "The device would hand back a stale tensor and wait for nothing.",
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
        self._set(core, FREE_TENSOR, buffer, self._free)

    def free_all_event(self) -> None:
        """Wait for this queue's free flags, which makes their ids available to other queues."""
        self._wait_for_free_flags(enter())

    def _wait_for_free_flags(self, core: Core) -> None:
        for buffer in self._buffers:
            if buffer.state is FREE and buffer.flag != NO_FLAG:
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
        raise AttributeError("A queue's calls are spelt enque and deque.")

    dequeue = enqueue

    def _user_event(self, core: Core, src: TPosition, dst: Any) -> int:
        if (src, dst) not in _READY:
            core.halt("bad-parameter", "these positions name no stage of a queue", "use GM, VECIN or VECOUT, GM.")
        return _READY[src, dst]

    def _name(self, core: Core) -> str:
        if self._region is None:
            core.halt(
                "queue-misuse", "this queue has no buffers", "call pipe.init_buffer(queue, buffers, bytes) first."
            )
        return core.names.of(self._region)

    def _no_free_buffer(self, core: Core) -> None:
        name = self._name(core)
        held = [f"{each.state} on line {core.grid.sites.table[each.site].line}" for each in self._buffers]
        core.halt(
            "queue-misuse",
            f"`{name}` has no free buffer: it has {plural(len(held), 'buffer')}, {listing(list(dict.fromkeys(held)))}",
            f"call {name}.free_tensor on each tensor after its last use.",
            "Nothing else can free one, so the device would search for ever.",
        )

    def _own_buffer(self, core: Core, call: str, tensor: LocalTensor) -> Buffer:
        name = self._name(core)
        operands.check_locals(core, call, tensor)
        if not tensor.buffer or tensor.buffer.region is not self._region:
            owner = f"`{core.names.of(tensor.buffer.region)}`" if tensor.buffer else "no queue"
            core.halt(
                "queue-misuse",
                f"{call} on `{name}` is given a tensor that belongs to {owner}",
                "a tensor goes back to the queue that allocated it.",
                "The device does not check, and would set the wrong pipe's flag.",
            )
        return tensor.buffer

    def _cannot_enque(self, core: Core, tensor: LocalTensor) -> None:
        buffer = self._own_buffer(core, "enque", tensor)
        line = core.grid.sites.table[buffer.site].line
        if tensor.lease == buffer.lease and buffer.state is QUEUED:
            message = f"this tensor is already in `{self._name(core)}`, since line {line}"
            core.report("queue-misuse", message, "enque a tensor once, and deque it before the next enque.")
        else:
            message = f"enque is given a tensor of `{self._name(core)}` that has been freed"
            core.halt("queue-misuse", message, "the order is alloc_tensor, enque, deque, free_tensor.")

    def _cannot_free(self, core: Core, tensor: LocalTensor) -> None:
        buffer = self._own_buffer(core, "free_tensor", tensor)
        name, line = self._name(core), core.grid.sites.table[buffer.site].line
        if tensor.lease != buffer.lease or buffer.state is FREE:
            first = f", first on line {line}" if tensor.lease == buffer.lease else ""
            core.report("queue-misuse", f"a tensor of `{name}` is freed twice{first}", "free each tensor once.")
            return
        core.report(
            "queue-misuse",
            f"a tensor is freed while it is still in the queue `{name}`",
            f"call {name}.deque first, and free the tensor that it returns.",
            f"The flag that enque set on line {line} is never awaited.",
            key=("queued", buffer.site),
        )
        self._fifo.remove(buffer)
        self._wait(core, LAST_FREE, buffer, buffer.flag & 15)
        buffer.usable = buffer.lease
        self.free_tensor(tensor)


class TQue(TQueBind):
    """A queue of VECIN buffers (from MTE2 to V) or of VECOUT buffers (from V to MTE3).

    `depth` is how many tensors may be between `enque` and `deque`. Double buffering is `init_buffer`'s second argument.
    """

    def __init__(self, pos: TPosition = TPosition.VECIN, depth: int = 1, mask: int = 0) -> None:
        ub_position(pos)
        src, dst = {TPosition.VECIN: _INWARD, TPosition.VECOUT: _OUTWARD}.get(pos, (pos, pos))
        super().__init__(src, dst, depth, mask)
