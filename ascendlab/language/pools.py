"""Two more ways to get UB: pools that stages share, and tensors that pyasc's compiler places and orders."""

from collections import Counter
from collections.abc import Iterable
from math import prod
from typing import Any

from ascendlab.language import capacity, numbers, positions
from ascendlab.language.enums import TPosition
from ascendlab.language.pipe import INIT_BUFFER, Allocator, BufferOwner, TBuf, TPipe, alive
from ascendlab.language.tensors import add_region, tensor_of
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import BLOCK, UB, S
from ascendlab.machine.intervals import kind_of, round_up
from ascendlab.machine.isa import LOAD, STORE, Instruction
from ascendlab.machine.sites import users_stack
from ascendlab.machine.trace import Buffer, Region
from ascendlab.wording import later, tr

_MOST_IN_A_POOL = 16


class TBufPool(Allocator):
    """A stretch of one memory that hands out buffers as a TPipe does. Pools that share a stretch take turns with it."""

    def __init__(self, pos: TPosition = TPosition.VECCALC, buf_id_size: int = 4) -> None:
        self._space = positions.SPACES[positions.local(pos)]
        self._most, self._start, self._length, self.next_free = buf_id_size, 0, 0, Counter()
        self._pipe: TPipe | None = None
        self._owners: list[BufferOwner] = []
        self._count = self._site = 0
        """How many buffers it has given out, and the line that last gave it memory or reset it."""

    def _open(self, core: Core, parent: Allocator, length: int, shared: Any) -> None:
        length = round_up(numbers.whole(core, length, later("a pool's size")), BLOCK)
        if length <= 0 or not 1 <= self._most <= _MOST_IN_A_POOL:
            message = tr("this pool has {length:,} bytes and room for {most} buffers", length=length, most=self._most)
            core.halt(
                "bad-parameter",
                message,
                tr("give it some bytes, and a buf_id_size of 1 to {most_in_a_pool}.", most_in_a_pool=_MOST_IN_A_POOL),
            )
        if shared is None:
            self._start, self._length = parent.next_free[self._space], length
            parent._take(core, self._space, length)
        elif isinstance(shared, TBufPool) and length <= shared._length:
            self._start, self._length = shared._start, shared._length
        else:
            has = tr("a pool of {length:,}", length=shared._length) if isinstance(shared, TBufPool) else kind_of(shared)
            hint = tr("share a pool that is at least as large, after its init_buf_pool and before its reset.")
            core.halt("bad-parameter", tr("a pool of {length:,} bytes is to share {has}", length=length, has=has), hint)
        self._pipe, self.next_free[self._space], self._site = alive.get(), self._start, core.site

    def _take(self, core: Core, space: int, nbytes: int) -> TPipe:
        if self._pipe is None:
            core.halt(
                "queue-misuse", tr("this TBufPool has no memory"), tr("call pipe.init_buf_pool(pool, bytes) first.")
            )
        if space != self._space:
            pool, asked = (core.chip.spaces[each].name for each in (self._space, space))
            core.halt(
                "bad-parameter",
                tr("this pool lies in {pool}, and is asked for {asked}", pool=pool, asked=asked),
                tr("give each memory a pool."),
            )
        self.next_free[space] += nbytes
        taken, line = self.next_free[space] - self._start, core.line_at(self._site)
        if not self._length and self._start:
            message = tr("this pool has had no memory since its reset on line {line}", line=line)
            hint = tr("call init_buf_pool again, or go on using the buffers that it has given out.")
            core.report("queue-misuse", message, hint, tr("The device would start again at address 0."), key=self._site)
        elif taken > self._length > 0:
            message = tr(
                "this takes the pool to {taken:,} bytes, and line {line} gave it {length:,}",
                taken=taken,
                line=line,
                length=self._length,
            )
            detail = tr("The device does not check, and would run on into what follows the pool.")
            hint = tr("make the pool larger, or the buffers smaller.")
            core.report(capacity.code_for(space), message, hint, detail, key=self._site)
        return self._pipe

    def _add(self, core: Core, owner: BufferOwner, buffers: list[Buffer]) -> None:
        last = buffers[-1].span
        pipe = self._take(core, last.space, last.end - self.next_free[last.space])
        self._count += len(buffers)
        if self._count > self._most:
            message = tr(
                "this makes {count} buffers in a pool that keeps track of {most}", count=self._count, most=self._most
            )
            hint = tr(
                "declare the TBufPool with a greater buf_id_size, up to {most_in_a_pool}.",
                most_in_a_pool=_MOST_IN_A_POOL,
            )
            core.report("event-limit", message, hint, key=self._site)
        self._owners.append(owner)
        pipe._hand_over(core, owner, buffers)

    def reset(self) -> None:
        """Wait for its queues' free flags, before another pool uses the memory. The queues keep their buffers."""
        core = enter()
        for owner in self._owners:
            owner._wait_for_free_flags(core)
        self._owners, self._count, self._length, self._site = [], 0, 0, core.site
        self.next_free[self._space] = self._start

    def _address(self, moved_to: int | None = None) -> int:
        """For such a class in C++ as below: where the next buffer goes."""
        if moved_to is not None:
            self.next_free[self._space] = moved_to
        return self.next_free[self._space]

    def _place(self, owner: BufferOwner, number: int, index: int, address: int, length: int) -> None:
        """For a pool class of the kernel's own in C++, which picks the address of each buffer."""
        if not index:
            kept, self.next_free = self.next_free, Counter({self._space: address})
            self.init_buffer(owner, *([length] if isinstance(owner, TBuf) else [number, length]))
            self.next_free, self._first = kept, address
        elif address != self._first + index * round_up(length, BLOCK):
            raise NotModelledError(tr("A queue whose buffers do not lie end to end is not modelled."))


class _OwnPipe(TPipe):
    """What pyasc makes for a kernel that has none. It merges any that the kernel makes later with this one."""

    merges = True


class LocalTensorAuto:
    """A tensor with no queue and no flags to write. Each place that makes one has one buffer, which a loop reuses."""

    def __new__(cls, dtype: DataType, shape: Any) -> Any:
        core, dtype = enter(), as_dtype(dtype)
        sizes = shape if isinstance(shape, Iterable) else [shape]
        nbytes = prod(numbers.count_of(core, size, "LocalTensorAuto") for size in sizes) * dtype.bitwidth // 8
        insert_sync(core)
        pipe, place = alive.get() or _OwnPipe(), (nbytes, *((each.f_code, each.f_lasti) for each in users_stack()))
        if place not in pipe.automatic:
            region = Region("auto", "VECCALC", core.site, pipe.next_free[UB], round_up(nbytes, BLOCK), 1, "", nbytes)
            pipe._add(core, BufferOwner(), buffers := add_region(core, region, lambda _: False))
            pipe.automatic[place] = buffers[0]
        buffer = pipe.automatic[place]
        buffer.usable = buffer.lease = buffer.lease + 1
        core.issue(Instruction(INIT_BUFFER, S, core.site, buffer.span))
        return tensor_of(buffer, dtype)


def insert_sync(core: Core, wanted: bool = True) -> None:
    """From here on, the pipes are ordered wherever they meet in a queue's buffer or a `LocalTensorAuto`."""
    if core.insert_sync is None:
        core.insert_sync = wanted
        core.at_end += [lambda: _check_own_flags(core)] if wanted else []


def _check_own_flags(core: Core) -> None:
    copied = (span for row in core.rows if row.op.kind in (LOAD, STORE) for span in (row.dst, *row.srcs) if span)
    if any(span.buffer >= 0 and core.trace.buffers[span.buffer].region.kind in ("tbuf", "fixed") for span in copied):
        for index, row in enumerate(core.rows):
            if row.op.name in ("set_flag", "pipe_barrier") and not core.trace.call_at(index):
                message = tr(
                    "with insert_sync, which LocalTensorAuto turns on, pyasc deletes every {name}", name=row.op.name
                )
                detail = tr(
                    "It then orders no copy of a TBuf or of a tensor at a fixed address. The model kept this call."
                )
                hint = tr("copy only to and from a LocalTensorAuto or a queue's tensor.")
                core.report("flag-misuse", message, hint, detail, row=index, severity=WARNING)
                return
