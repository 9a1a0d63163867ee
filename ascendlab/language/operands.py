"""From a tensor to the bytes that an instruction touches, with the checks on the way."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from ascendlab.language.views import GlobalView, LocalView
from ascendlab.machine import execute, patterns
from ascendlab.machine.core import Core
from ascendlab.machine.dtypes import DataType, bfloat16, float64
from ascendlab.machine.errors import Halt
from ascendlab.machine.findings import ERROR, WARNING
from ascendlab.machine.hardware import BLOCK, GM, MTE2, UB, V
from ascendlab.machine.intervals import kind_of, round_up
from ascendlab.machine.isa import NOTE, Instruction, Op, Span
from ascendlab.machine.trace import QUEUED, Buffer, EmptyCall
from ascendlab.wording import Text, later, listing, plural, tr

POINTS_NOWHERE = later("a GlobalTensor that points nowhere")
SUPPRESS = Op("undefined result", NOTE, execute.suppress_undefined)
_HOPELESS_UBS = 8
"""An access of more than this many times the size of UB stops the core, rather than being played out."""


def local(
    core: Core, name: str, tensor: LocalView, count: int, pattern: patterns.Pattern | None = None, align: int = BLOCK,
    advice: Text = "",
) -> Span:  # fmt: skip
    """The span of `count` elements of a local tensor, or of `pattern` from its start. `advice` is for an overrun."""
    buffer = tensor.buffer
    if buffer is None or tensor.lease != buffer.usable:
        buffer = _check_state(core, name, tensor)
    place = tensor.place
    span = place.spans.get(pattern or count)
    if span is None:
        end = place.addr + (patterns.extent(pattern) if pattern else count * place.dtype.size)
        span = Span(buffer.span.space, place.addr, end, place.dtype, pattern, -1, buffer.span.buffer)
        if end > place.limit:
            return _check_place(core, name, tensor, span, align, advice)
        place.spans[pattern or count] = span
    return _check_place(core, name, tensor, span, align, advice) if span.start % align else span


def _check_state(core: Core, name: str, tensor: LocalView) -> Buffer:
    buffer = tensor.buffer
    if buffer is None:
        core.halt(
            "buffer-overrun",
            f"{name} is given a LocalTensor that has no memory",
            "get the tensor from alloc_tensor or TBuf.get, or give it an address and a size.",
        )
    owner, line = core.names.of(buffer.region), core.line_at(buffer.site)
    buffer.region.misused = True
    if tensor.lease == buffer.lease and buffer.state == QUEUED:
        core.report(
            "queue-misuse",
            f"{name} uses a tensor that is still in the queue `{owner}`",
            f"call {owner}.deque first, and use the tensor that it returns.",
            f"enque on line {line} handed it over, and only deque waits until its data is ready.",
            key=("queued", buffer.site),
        )
    else:
        same = tensor.lease == buffer.lease
        since = f"It was given back on line {line}" if same else "Its buffer has been handed out again"
        core.report(
            "use-after-free",
            f"{name} uses a tensor of `{owner}` after it was freed",
            "call free_tensor after the tensor's last use.",
            f"{since}, so the next tile may overwrite it at any moment.",
            key=(buffer.region.site, buffer.site),
        )
    return buffer


def _check_place(core: Core, name: str, tensor: LocalView, span: Span, align: int, advice: Text) -> Span:
    buffer = core.trace.buffers[span.buffer]
    region, dtype, owner = buffer.region, span.dtype, core.names.of(buffer.region)
    offset = span.start - buffer.span.start
    if span.start == span.end:
        return span
    if span.start % align:
        step = align // dtype.size
        next_one = round_up(offset, align) // dtype.size
        following = "" if buffer.span.start % align else f"; the next such element is {next_one}"
        core.report(
            "misaligned",
            f"{name} is given element {offset // dtype.size} of `{owner}`, "
            f"which starts at byte {offset or span.start:,}",
            f"start each piece of a buffer on a multiple of {dtype.amount(step)}.",
            f"This operand must start on a multiple of {align} bytes{following}. The device would fault.",
        )
    if span.start >= buffer.span.start and span.end <= tensor.limit:
        return span
    if span.space != UB and region.kind == "fixed" and offset >= 0 and _only_spills(core, name, buffer, span):
        return span
    limit = tensor.limit if tensor.limit > 0 else buffer.limit
    span = replace(span, legal_range=(max(buffer.span.start, 0), max(limit, 0)))
    if offset < 0 or span.start < 0:
        message = f"{name} starts {plural(-min(offset, span.start), 'byte')} before `{owner}`"
        core.report("buffer-overrun", message, "an offset into a tensor must not be negative.")
    elif span.end > buffer.span.end or limit < buffer.limit:
        size = (limit if limit < buffer.limit else buffer.span.end) - buffer.span.start
        needed = span.end - buffer.span.start
        spread = f", spread over {needed - offset:,}" if span.pattern and needed - offset != span.nbytes else ""
        amount = f"{dtype.amount(span.count)} ({span.nbytes:,} bytes{spread})"
        at = f" from element {offset // dtype.size:,}" if offset else ""
        line = core.line_at(region.site)
        hint = f"make the buffer on line {line} larger, or the count smaller."
        if limit < buffer.limit:
            hint = "ask the TBuf for a longer tensor, or make the count smaller."
        elif region.kind in ("queue", "tbuf") and region.asked_bytes * dtype.size == needed:
            hint = (
                f"init_buffer on line {line} counts bytes, not elements: "
                f"this needs {region.asked_bytes} * {dtype.size}, so multiply by dtype.sizeof()."
            )
        elif advice:
            hint = f"{advice} The buffer is from line {line}."
        elif span.pattern:
            hint = f"check the strides, which count 32-byte blocks, or {hint}"
        room = f"a {size:,}-byte {'part' if limit < buffer.limit else 'buffer'} of `{owner}`"
        message = f"{name} needs {amount}{at} in {room}, {needed - size:,} bytes too many"
        detail = f"The device does not check, and would run on into {_neighbour(core, buffer, limit)}."
        core.report("buffer-overrun", message, hint, detail, key=(region.site, owner))
    if span.nbytes > _HOPELESS_UBS * core.chip.ub_bytes:
        raise Halt
    return span


def _only_spills(core: Core, name: str, buffer: Buffer, span: Span) -> bool:
    """Whole fractals often run past a tensor that was placed by hand. That does no harm while nothing lies there."""
    beyond = Span(span.space, buffer.span.end, span.end, span.dtype)

    def harms() -> bool:
        return any(beyond.overlaps(other.span) for other in core.trace.buffers)

    if span.end > core.chip.spaces[span.space].nbytes or harms():
        return False
    finding = core.report(
        "buffer-overrun",
        f"{name} runs {beyond.end - beyond.start:,} bytes past the end of `{core.names.of(buffer.region)}`",
        f"make the tensor on line {core.line_at(buffer.region.site)} large enough for whole fractals.",
        "The device does not check, so this is harmless only while no other tensor lies there.",
        severity=WARNING,
        key=(buffer.region.site, "spills"),
    )
    core.at_end.append(lambda: setattr(finding, "severity", ERROR) if harms() else None)
    return True


def _neighbour(core: Core, buffer: Buffer, limit: int) -> str:
    for other in core.trace.buffers:
        same_memory = other.span.space == buffer.span.space and other.region.kind != "scratch"
        if same_memory and other.span.start <= limit < other.span.end:
            core.names.of(other.region)
            return "the rest of the buffer" if other is buffer else f"`{other.name}`"
    return f"the {core.chip.spaces[buffer.span.space].name.removeprefix('the ')} beyond it"


def in_gm(
    core: Core, name: str, tensor: GlobalView, nbytes: int, pattern: patterns.Pattern | None, writes: bool
) -> Span:
    """The span of `nbytes` of a GM tensor, or of `pattern` from its start."""
    start = tensor.addr
    end = start + (patterns.extent(pattern) if pattern else nbytes)
    span = Span(GM, start, end, tensor.dtype, pattern, tensor.array)
    if tensor.bypass:
        span.bypass = bool(tensor.bypass & (2 if writes else 1))
    if end > tensor.limit:
        _check_bounds(core, name, tensor, span, "writes" if writes else "reads")
    if writes and core.memory.gm_data[span.array].readonly:
        raise ValueError(f"The kernel writes to `{core.arrays[span.array].name}`, but that array is read-only.")
    return span


def _check_bounds(core: Core, name: str, tensor: GlobalView, span: Span, verb: str) -> None:
    if tensor.array < 0:
        core.halt(
            "gm-out-of-bounds",
            tr("{name} is given {tensor}", name=name, tensor=POINTS_NOWHERE),
            "call its set_global_buffer first, with an address in one of the kernel's arrays.",
        )
    array, size = core.arrays[span.array], span.dtype.size
    length, where = array.nbytes // size, array.slices([(span.start, span.end)])
    if span.start % size and name != "data_copy_pad":
        message = f"{name} starts at byte {span.start:,} of `{array.name}`, which is not the start of an element"
        core.report("misaligned", message, "offset the pointer after casting it, or use data_copy_pad.")
    if span.start < 0 or span.end > array.nbytes:
        span.legal_range = 0, array.nbytes
    if span.start == span.end:
        return
    if span.start < 0:
        message = f"{name} {verb} {plural(-span.start // size, 'element')} before the start of `{array.name}`"
        core.report("gm-out-of-bounds", message, "check the offset: it must not be negative.")
    elif span.end > array.nbytes:
        past = plural(-(-(span.end - max(array.nbytes, span.start)) // size), "element")
        message = f"{name} {verb} {where}, {past} past the end of `{array.name}` ({length:,})"
        left = (array.nbytes - span.start) // size
        if span.start < array.nbytes and span.end <= round_up(array.nbytes, BLOCK):
            detail = (
                "It only finishes the last 32-byte block: harmless on a whole allocation, but not on a slice of one."
            )
            hint = "data_copy_pad copies an exact number of bytes."
            if name != "data_copy":
                hint = f"check the offset and the length: an element of `{array.name}` is {plural(size, 'byte')}."
            core.report("gm-out-of-bounds", message, hint, detail, severity=WARNING)
        else:
            effect = "overwrite whatever lies there" if verb == "writes" else "return whatever lies there"
            hint = f"the last tile is shorter: only {left:,} elements are left from here."
            if left <= 0 or span.pattern:
                hint = "check the offset, the strides and the number of tiles."
            core.report("gm-out-of-bounds", message, hint, f"The device would {effect}, or fault.")
    elif tensor.end is not None and (span.end > tensor.end or span.start < tensor.base):
        core.report(
            "gm-out-of-bounds",
            f"{name} {verb} {where}, but set_global_buffer on line {core.line_at(tensor.site)} "
            f"gave only {array.slices([(tensor.base, tensor.end)])}",
            "correct that size, or the offset and count here.",
            "The device does not enforce the size, so this may reach into another core's share.",
            severity=WARNING,
        )


def not_a_local_tensor(core: Core, name: str, value: Any) -> NoReturn:
    if isinstance(value, GlobalView):
        message = f"{name} is given a GlobalTensor, and vector instructions work only on UB"
        core.halt("bad-parameter", message, "bring the data into a LocalTensor with data_copy first.")
    hint = "get one from alloc_tensor, deque or TBuf.get."
    if isinstance(value, int | float | np.number):
        hint = "adds, muls, maxs and mins are the forms that take a number."
    elif value is None:
        hint = "an instruction returns nothing: it writes into its first operand."
    core.halt("bad-parameter", f"{name} needs a LocalTensor here, not {kind_of(value)}", hint)


def check_locals(core: Core, name: str, *tensors: Any) -> None:
    for tensor in tensors:
        if not isinstance(tensor, LocalView):
            not_a_local_tensor(core, name, tensor)


def check_types(core: Core, name: str, allowed: Collection[DataType], dst: LocalView, *srcs: LocalView) -> bool:
    """Whether all operands have one type that the instruction accepts. If not, `dst` is not called undefined later."""
    check_locals(core, name, dst, *srcs)
    types = [tensor.dtype for tensor in (dst, *srcs)]
    if len(set(types)) > 1:
        found = listing([each.name for each in dict.fromkeys(types)])
        message, hint = f"the operands of {name} must have one type, not {found}", "convert with asc.cast first."
    elif dst.dtype not in allowed:
        message = f"the chip has no {dst.dtype} {name}; it takes {listing([each.name for each in allowed])}"
        hint = "convert with asc.cast first, and back afterwards."
        if dst.dtype is float64:
            hint = "NumPy makes float64 by default: pass x.astype(np.float32)."
        elif dst.dtype is bfloat16:
            hint = "bfloat16 is only for storage: cast to float32, compute, and cast back."
    else:
        return True
    core.report("bad-dtype", message, hint)
    suppress_undefined(core, dst)
    return False


def suppress_undefined(
    core: Core, tensor: LocalView, pipe: int = V, start: int | None = None, end: int | None = None
) -> None:
    """A finding has explained why this tensor will hold rubbish, so what follows from that is not reported again."""
    if tensor.buffer:
        start, end = tensor.addr if start is None else start, tensor.limit if end is None else min(end, tensor.limit)
        span = replace(tensor.buffer.span, start=start, end=max(start, end))
        core.issue(Instruction(SUPPRESS, pipe if span.space == UB else MTE2, core.site, span))


def note_empty(core: Core, name: str, dst: Any) -> None:
    """Keep a call of no elements in the trace, for `compare` to point at."""
    if isinstance(dst, GlobalView):
        span = Span(GM, dst.addr, dst.addr, dst.dtype, array=dst.array)
    elif isinstance(dst, LocalView) and dst.buffer:
        span = replace(dst.buffer.span, start=dst.addr, end=dst.addr)
    else:
        return
    core.one_offs += 1
    core.trace.empty.append(EmptyCall(name, len(core.rows), core.site, span))
