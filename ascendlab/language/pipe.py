"""TPipe, which deals out a core's memories and event ids, and TBuf, a buffer with no flags."""

from collections import Counter
from collections.abc import Iterable
from contextvars import ContextVar
from functools import cache
from heapq import heappop, heappush
from typing import Any

from ascendlab.language import capacity, catalog, events, numbers, positions
from ascendlab.language.enums import HardEvent, TPosition
from ascendlab.language.tensors import LocalTensor, add_region, tensor_of
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.machine.grid import END
from ascendlab.machine.hardware import BLOCK, EVENT_IDS, MAX_BUFFERS, MTE1, M, S
from ascendlab.machine.intervals import kind_of, round_up
from ascendlab.machine.isa import NOTE, SET, WAIT, Event, Flag, Instruction, Op, event_name
from ascendlab.machine.registers import Registers
from ascendlab.machine.trace import FREE, Buffer, Region
from ascendlab.wording import later, listing, tr

INIT_BUFFER = Op("init_buffer", NOTE, execute.forget)
_OWN_SET, _OWN_WAIT = Op("TPipe", SET), Op("TPipe", WAIT)
alive: ContextVar["TPipe | None"] = ContextVar("tpipe", default=None)
"""The running core's TPipe. Each core has a context of its own."""


class BufferOwner:
    """What `init_buffer` can give buffers to: a queue or a TBuf."""

    position: str

    def attach(self, core: Core, pipe: "TPipe", buffers: list[Buffer]) -> None: ...

    def detach(self, core: Core) -> None: ...

    def _wait_for_free_flags(self, core: Core) -> None: ...


class EventIds:
    """Ids of one event, to be taken and given back. After the chip's eight comes a ninth, whose use is reported."""

    def __init__(self, event: Event, unused: Iterable[int] = range(EVENT_IDS + 1)) -> None:
        self.event, self.flags = event, _flags_of(event)
        self.unused = list(unused)
        """A heap, so that the lowest is taken first."""


@cache
def _flags_of(event: Event) -> list[Flag]:
    return [Flag(*event, number) for number in range(EVENT_IDS + 1)]


class Allocator:
    """What gives out buffers and pools: a TPipe, or a TBufPool."""

    next_free: Counter[int]
    """By space, the first address that has not been given out."""

    def init_buffer(self, que: Any = None, num: int = 0, len: int = 0, *, buf: "TBuf | None" = None) -> bool:
        """`init_buffer(queue, buffers, bytes_each)` or `init_buffer(tbuf, bytes)`. Sizes are rounded up to 32 bytes."""
        core = enter()
        owner = buf or que
        if not isinstance(owner, BufferOwner):
            core.halt(
                "bad-parameter", tr("init_buffer needs a TQue or a TBuf, not {kind}", kind=kind_of(owner)), _USAGE
            )
        if isinstance(owner, TBuf):
            if num and len:
                core.halt("bad-parameter", tr("a TBuf is a single buffer, so init_buffer takes only its size"), _USAGE)
            num, len = 1, num or len
        number, size = (
            numbers.whole(core, num, later("the number of buffers")),
            numbers.whole(core, len, later("a buffer's size")),
        )
        if not 1 <= number <= 4 * MAX_BUFFERS:
            code = "event-limit" if number > 0 else "bad-parameter"
            core.halt(
                code,
                tr("a queue has 1 to {max_buffers} buffers, not {number:,}", max_buffers=MAX_BUFFERS, number=number),
                _USAGE,
            )
        if size <= 0:
            core.report(
                "bad-parameter",
                tr("init_buffer is asked for buffers of {size:,} bytes", size=size),
                tr(
                    "if the size comes from a division, it has rounded down to nothing. Otherwise: {usage}",
                    usage=_USAGE,
                ),
                key="empty buffer",
            )
        kind = "tbuf" if isinstance(owner, TBuf) else "queue"
        each = round_up(max(size, 0), BLOCK)
        start = self.next_free[positions.SPACES[owner.position]]
        region = Region(kind, owner.position, core.site, start, each, number, asked_bytes=size)
        buffers = add_region(core, region, lambda value: value is owner)
        self._add(core, owner, buffers)
        return True

    def init_buf_pool(self, buf_pool: Any, len: int = 0, share_buf: Any = None) -> bool:
        """Give a `TBufPool` the next `len` bytes, or the same bytes as the pool `share_buf`."""
        core = enter()
        if not hasattr(buf_pool, "_open"):
            core.halt(
                "bad-parameter",
                tr("init_buf_pool needs a TBufPool, not {kind}", kind=kind_of(buf_pool)),
                tr("pass it first."),
            )
        buf_pool._open(core, self, len, share_buf)
        return True

    def _take(self, core: Core, space: int, nbytes: int) -> "TPipe":
        raise NotImplementedError

    def _add(self, core: Core, owner: BufferOwner, buffers: list[Buffer]) -> None:
        raise NotImplementedError


class TPipe(Allocator):
    """Owns a core's memories. In each, buffers are laid end to end from address 0, in the order of `init_buffer`."""

    merges = False

    def __init__(self) -> None:
        core = enter()
        if (other := alive.get()) and other.merges:
            vars(self).update(vars(other))
            alive.set(self)
            return
        if other:
            core.halt(
                "queue-misuse",
                tr("a second TPipe is made while the one from line {line} is alive", line=core.line_at(other.site)),
                tr("make one TPipe and pass it around, or call destroy() on the first."),
                tr("Both would hand out the same UB and the same event ids."),
            )
        self.site: int = core.site
        self._start(core)

    def _start(self, core: Core) -> None:
        alive.set(self)
        core.registers = Registers()
        self.next_free = Counter()
        self._ids: dict[Event, EventIds] = {}
        self.out_of_ids = False
        self._buffers: list[Buffer] = []
        self._owners: list[BufferOwner] = []
        self._count = 0
        self.automatic: dict[Any, Buffer] = {}
        """The buffer of each place in the kernel that makes a `LocalTensorAuto`."""
        self._own_flags = [self.take_flag(core, (M, MTE1)) for _ in range(3 if M in core.trace.kind.pipes else 0)]
        """On a cube core it keeps these raised, for Huawei's library."""
        for flag in self._own_flags:
            core.issue(Instruction(_OWN_SET, M, core.site, flag=flag))

    def _take(self, core: Core, space: int, nbytes: int) -> "TPipe":
        self.next_free[space] += nbytes
        if self.next_free[space] > core.chip.spaces[space].nbytes and space in core.trace.kind.spaces:
            room = capacity.room_in(core, space)
            message = tr(
                "the pool does not fit: {next_free:,} bytes asked, {room:,} available",
                next_free=self.next_free[space],
                room=room,
            )
            core.report(
                capacity.code_for(space), message, tr("make it smaller, or let it share an earlier pool's memory.")
            )
        return self

    def _add(self, core: Core, owner: BufferOwner, buffers: list[Buffer]) -> None:
        self.next_free[buffers[-1].span.space] = buffers[-1].span.end
        self._count += len(buffers)
        if self._count > MAX_BUFFERS:
            core.report(
                "event-limit",
                tr(
                    "this makes {count} buffers, and a TPipe keeps track of {max_buffers}",
                    count=self._count,
                    max_buffers=MAX_BUFFERS,
                ),
                tr("put several tensors in one buffer and slice it."),
                key="buffers",
            )
        self._hand_over(core, owner, buffers)

    def _hand_over(self, core: Core, owner: BufferOwner, buffers: list[Buffer]) -> None:
        self._buffers += buffers
        self._owners.append(owner)
        for buffer in buffers:
            core.issue(Instruction(INIT_BUFFER, S, core.site, buffer.span))
        owner.attach(core, self, buffers)

    def ids(self, event: Event) -> EventIds:
        return self._ids.get(event) or self._ids.setdefault(event, EventIds(event))

    def take_flag(self, core: Core, event: Event) -> Flag:
        """Take the lowest unused id of an event."""
        ids = self.ids(event)
        flag = ids.flags[heappop(ids.unused)]
        if flag.id >= EVENT_IDS:
            self.run_out(core, event)
        return flag

    def set_aside(self, core: Core, event: Event) -> EventIds:
        """One id, taken for good."""
        own = EventIds(event, [self.take_flag(core, event).id])
        own.flags = self.ids(event).flags
        return own

    def run_out(self, core: Core, event: Event) -> None:
        """Report a ninth id. The run goes on with as many as it asks for."""
        self.out_of_ids, ids = True, self.ids(event)
        if not ids.unused:
            ids.unused.append(len(ids.flags))
            ids.flags = [*ids.flags, Flag(*event, len(ids.flags))]
        core.names.settle()
        holders = [f"`{each.name}`" for each in self._buffers if each.flag and each.flag.event == event]
        if len(holders) < EVENT_IDS:
            holders.append(tr("alloc_event_id or queues of depth 0"))
        core.report(
            "event-limit",
            tr(
                "this needs a ninth {event_name} event id, and the chip has {event_ids}",
                event_name=event_name(event),
                event_ids=EVENT_IDS,
            ),
            tr("bytes are not the problem: put several inputs in one buffer and slice it, or use fewer buffers."),
            tr(
                "The ids are held by {holders}.\nA buffer holds one from enque to deque, and one from free_tensor "
                "until it is allocated again.",
                holders=listing(holders[:EVENT_IDS]),
            ),
            key="ids",
        )

    def alloc_event_id(self, event: HardEvent = HardEvent.V_S) -> int:
        """Take the lowest unused id."""
        core = enter()
        return self.take_flag(core, events.event_of(core, event)).id

    def release_event_id(self, id: int, event: HardEvent = HardEvent.V_S) -> None:
        core = enter()
        ids, number = self.ids(events.event_of(core, event)), numbers.field(core, id, later("an event id"), 255)
        if number < len(ids.flags) and number not in ids.unused:
            heappush(ids.unused, number)

    def fetch_event_id(self, event: HardEvent = HardEvent.V_S) -> int:
        """The lowest unused id, without taking it: for a set that is followed at once by its wait."""
        number = self.alloc_event_id(event)
        self.release_event_id(number, event)
        return number

    def init(self) -> None:
        core = enter()
        if alive.get() is not self:
            self._start(core)

    def reset(self) -> None:
        """Take back all memory and all ids. Queues need `init_buffer` again. This does not drain the pipes."""
        core = enter()
        self._retire(core)
        self._start(core)

    def destroy(self) -> None:
        self._end(enter(), events.PIPE_ALL)

    def close(self, core: Core) -> None:
        """What the destructor does when the kernel ends."""
        core.site = self.site
        self._end(core, END)

    def _end(self, core: Core, barrier: Op) -> None:
        if alive.get() is self:
            self._retire(core)
            core.issue(Instruction(barrier, S, core.site))
            alive.set(None)

    def _retire(self, core: Core) -> None:
        for owner in self._owners:
            owner.detach(core)
        for flag in self._own_flags:
            core.issue(Instruction(_OWN_WAIT, MTE1, core.site, flag=flag))
        for buffer in self._buffers:
            buffer.state, buffer.usable, buffer.site, buffer.region.retired = FREE, -1, core.site, True


_USAGE = later("write init_buffer(queue, buffers, bytes_each) or init_buffer(tbuf, bytes).")


@catalog.ordering(cpp="GetTPipePtr")
def get_tpipe_ptr() -> TPipe:
    """The kernel's `TPipe`."""
    core = enter()
    if not (pipe := alive.get()):
        core.halt("queue-misuse", tr("this kernel has made no TPipe yet"), tr("call asc.TPipe() first."))
    return pipe


class TBuf(BufferOwner):
    """One buffer for values that stay on the vector pipe. It has no flags, so it orders nothing."""

    def __init__(self, pos: TPosition = TPosition.VECCALC) -> None:
        self.position = positions.local(pos)
        self._buffer: Buffer | None = None

    def attach(self, core: Core, pipe: TPipe, buffers: list[Buffer]) -> None:
        (self._buffer,) = buffers

    def detach(self, core: Core) -> None:
        self._buffer = None

    def get(self, dtype: DataType, len: int | None = None, shape: Any = None) -> LocalTensor:
        """The whole buffer, or its first `len` elements."""
        return self._tensor(enter(), dtype, len, 0)

    def get_with_offset(self, size: int, buf_offset: int, dtype: DataType) -> LocalTensor:
        """`size` elements, from `buf_offset` bytes into the buffer."""
        return self._tensor(enter(), dtype, size, buf_offset)

    def _tensor(self, core: Core, dtype: DataType, size: int | None, offset: int) -> LocalTensor:
        if self._buffer is None:
            core.halt("queue-misuse", tr("this TBuf has no memory"), tr("call pipe.init_buffer(tbuf, bytes) first."))
        tensor = tensor_of(self._buffer, as_dtype(dtype))
        if size is None:
            return tensor
        offset = numbers.count_of(core, offset, later("the offset's bytes"))
        nbytes = numbers.count_of(core, size, later("elements")) * tensor.dtype.bitwidth // 8
        region = self._buffer.region
        if offset % BLOCK:
            message = tr(
                "the offset into `{name}` is {offset:,} bytes, which is not a multiple of 32",
                name=core.names.of(region),
                offset=offset,
            )
            core.report("misaligned", message, tr("the offset counts bytes: round it up to a whole block."))
        if offset + nbytes > region.buffer_bytes:
            core.report(
                "buffer-overrun",
                tr(
                    "a tensor that ends at byte {offset:,} is asked of `{name}`, which has {buffer_bytes:,}",
                    offset=offset + nbytes,
                    name=core.names.of(region),
                    buffer_bytes=region.buffer_bytes,
                ),
                tr("init_buffer on line {line} counts bytes, and get counts elements.", line=core.line_at(region.site)),
                key=(region.site, region.name),
            )
        start = tensor.addr + offset
        tensor._move_to(start, start + nbytes, min(tensor.limit, round_up(start + nbytes, BLOCK)))
        return tensor

    def alloc_tensor(self, dtype: DataType) -> LocalTensor:
        """The same as `get`. Queue calls on a TBuf are legal and set no flag."""
        return self.get(dtype)

    deque = alloc_tensor

    def enque(self, tensor: LocalTensor) -> None:
        """Does nothing."""

    free_tensor = enque
