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
from ascendlab.wording import Text, later, listing, plural, sentences, tr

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
            tr("{name} is given a LocalTensor that has no memory", name=name),
            tr("get the tensor from alloc_tensor or TBuf.get, or give it an address and a size."),
        )
    owner, line = core.names.of(buffer.region), core.line_at(buffer.site)
    buffer.region.misused = True
    if tensor.lease == buffer.lease and buffer.state == QUEUED:
        core.report(
            "queue-misuse",
            tr("{name} uses a tensor that is still in the queue `{owner}`", name=name, owner=owner),
            tr("call {owner}.deque first, and use the tensor that it returns.", owner=owner),
            tr("enque on line {line} handed it over, and only deque waits until its data is ready.", line=line),
            key=("queued", buffer.site),
        )
    else:
        detail = tr("Its buffer has been handed out again, so the next tile may overwrite it at any moment.")
        if tensor.lease == buffer.lease:
            detail = tr("It was given back on line {line}, so the next tile may overwrite it at any moment.", line=line)
        core.report(
            "use-after-free",
            tr("{name} uses a tensor of `{owner}` after it was freed", name=name, owner=owner),
            tr("call free_tensor after the tensor's last use."),
            detail,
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
        element, byte = offset // dtype.size, offset or span.start
        rule = tr(
            "This operand must start on a multiple of {align} bytes; the next such element is {next_one}.",
            align=align,
            next_one=next_one,
        )
        if buffer.span.start % align:
            rule = tr("This operand must start on a multiple of {align} bytes.", align=align)
        core.report(
            "misaligned",
            tr(
                "{name} is given element {element} of `{owner}`, which starts at byte {byte:,}",
                name=name,
                element=element,
                owner=owner,
                byte=byte,
            ),
            tr("start each piece of a buffer on a multiple of {amount}.", amount=dtype.amount(step)),
            sentences(rule, tr("The device would fault.")),
        )
    if span.start >= buffer.span.start and span.end <= tensor.limit:
        return span
    if span.space != UB and region.kind == "fixed" and offset >= 0 and _only_spills(core, name, buffer, span):
        return span
    limit = tensor.limit if tensor.limit > 0 else buffer.limit
    span = replace(span, legal_range=(max(buffer.span.start, 0), max(limit, 0)))
    if offset < 0 or span.start < 0:
        message = tr(
            "{name} starts {bytes} before `{owner}`",
            name=name,
            bytes=plural(-min(offset, span.start), "byte"),
            owner=owner,
        )
        core.report("buffer-overrun", message, tr("an offset into a tensor must not be negative."))
    elif span.end > buffer.span.end or limit < buffer.limit:
        size = (limit if limit < buffer.limit else buffer.span.end) - buffer.span.start
        needed = span.end - buffer.span.start
        amount = tr("{amount} ({nbytes:,} bytes)", amount=dtype.amount(span.count), nbytes=span.nbytes)
        if span.pattern and (spread := needed - offset) != span.nbytes:
            amount = tr(
                "{amount} ({nbytes:,} bytes, spread over {spread:,})",
                amount=dtype.amount(span.count),
                nbytes=span.nbytes,
                spread=spread,
            )
        line = core.line_at(region.site)
        hint = tr("make the buffer on line {line} larger, or the count smaller.", line=line)
        if limit < buffer.limit:
            hint = tr("ask the TBuf for a longer tensor, or make the count smaller.")
        elif region.kind in ("queue", "tbuf") and region.asked_bytes * dtype.size == needed:
            hint = tr(
                "init_buffer on line {line} counts bytes, not elements: this needs {asked_bytes} * {size}, so "
                "multiply by dtype.sizeof().",
                line=line,
                asked_bytes=region.asked_bytes,
                size=dtype.size,
            )
        elif advice:
            hint = sentences(advice, tr("The buffer is from line {line}.", line=line))
        elif span.pattern:
            hint = tr(
                "check the strides, which count 32-byte blocks, or make the buffer on line {line} larger, or the "
                "count smaller.",
                line=line,
            )
        room = (
            tr("a {size:,}-byte part of `{owner}`", size=size, owner=owner)
            if limit < buffer.limit
            else tr("a {size:,}-byte buffer of `{owner}`", size=size, owner=owner)
        )
        element, excess = offset // dtype.size, needed - size
        message = tr(
            "{name} needs {amount} in {room}, {excess:,} bytes too many",
            name=name,
            amount=amount,
            room=room,
            excess=excess,
        )
        if offset:
            message = tr(
                "{name} needs {amount} from element {element:,} in {room}, {excess:,} bytes too many",
                name=name,
                amount=amount,
                element=element,
                room=room,
                excess=excess,
            )
        detail = tr(
            "The device does not check, and would run on into {neighbour}.", neighbour=_neighbour(core, buffer, limit)
        )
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
        tr(
            "{name} runs {end:,} bytes past the end of `{other_name}`",
            name=name,
            end=beyond.end - beyond.start,
            other_name=core.names.of(buffer.region),
        ),
        tr("make the tensor on line {line} large enough for whole fractals.", line=core.line_at(buffer.region.site)),
        tr("The device does not check, so this is harmless only while no other tensor lies there."),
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
            return tr("the rest of the buffer") if other is buffer else f"`{other.name}`"
    memory = core.chip.spaces[buffer.span.space].name.removeprefix("the ")
    return tr("the {memory} beyond it", memory=memory)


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
        _check_bounds(core, name, tensor, span, writes)
    if writes and core.memory.gm_data[span.array].readonly:
        raise ValueError(
            tr("The kernel writes to `{name}`, but that array is read-only.", name=core.arrays[span.array].name)
        )
    return span


def _check_bounds(core: Core, name: str, tensor: GlobalView, span: Span, writes: bool) -> None:
    if tensor.array < 0:
        core.halt(
            "gm-out-of-bounds",
            tr("{name} is given {tensor}", name=name, tensor=POINTS_NOWHERE),
            tr("call its set_global_buffer first, with an address in one of the kernel's arrays."),
        )
    array, size = core.arrays[span.array], span.dtype.size
    length, where = array.nbytes // size, array.slices([(span.start, span.end)])
    if span.start % size and name != "data_copy_pad":
        message = tr(
            "{name} starts at byte {start:,} of `{array_name}`, which is not the start of an element",
            name=name,
            start=span.start,
            array_name=array.name,
        )
        core.report("misaligned", message, tr("offset the pointer after casting it, or use data_copy_pad."))
    if span.start < 0 or span.end > array.nbytes:
        span.legal_range = 0, array.nbytes
    if span.start == span.end:
        return
    if span.start < 0:
        elements = plural(-span.start // size, "element")
        message = tr(
            "{name} reads {elements} before the start of `{array_name}`",
            name=name,
            elements=elements,
            array_name=array.name,
        )
        if writes:
            message = tr(
                "{name} writes {elements} before the start of `{array_name}`",
                name=name,
                elements=elements,
                array_name=array.name,
            )
        core.report("gm-out-of-bounds", message, tr("check the offset: it must not be negative."))
    elif span.end > array.nbytes:
        past = plural(-(-(span.end - max(array.nbytes, span.start)) // size), "element")
        message = tr(
            "{name} reads {where}, {past} past the end of `{array_name}` ({length:,})",
            name=name,
            where=where,
            past=past,
            array_name=array.name,
            length=length,
        )
        if writes:
            message = tr(
                "{name} writes {where}, {past} past the end of `{array_name}` ({length:,})",
                name=name,
                where=where,
                past=past,
                array_name=array.name,
                length=length,
            )
        left = (array.nbytes - span.start) // size
        if span.start < array.nbytes and span.end <= round_up(array.nbytes, BLOCK):
            detail = tr(
                "It only finishes the last 32-byte block: harmless on a whole allocation, but not on a slice of one."
            )
            hint = tr("data_copy_pad copies an exact number of bytes.")
            if name != "data_copy":
                hint = tr(
                    "check the offset and the length: an element of `{name}` is {bytes}.",
                    name=array.name,
                    bytes=plural(size, "byte"),
                )
            core.report("gm-out-of-bounds", message, hint, detail, severity=WARNING)
        else:
            detail = tr("The device would return whatever lies there, or fault.")
            if writes:
                detail = tr("The device would overwrite whatever lies there, or fault.")
            hint = tr("the last tile is shorter: only {left:,} elements are left from here.", left=left)
            if left <= 0 or span.pattern:
                hint = tr("check the offset, the strides and the number of tiles.")
            core.report("gm-out-of-bounds", message, hint, detail)
    elif tensor.end is not None and (span.end > tensor.end or span.start < tensor.base):
        line, given = core.line_at(tensor.site), array.slices([(tensor.base, tensor.end)])
        message = tr(
            "{name} reads {where}, but set_global_buffer on line {line} gave only {given}",
            name=name,
            where=where,
            line=line,
            given=given,
        )
        if writes:
            message = tr(
                "{name} writes {where}, but set_global_buffer on line {line} gave only {given}",
                name=name,
                where=where,
                line=line,
                given=given,
            )
        core.report(
            "gm-out-of-bounds",
            message,
            tr("correct that size, or the offset and count here."),
            tr("The device does not enforce the size, so this may reach into another core's share."),
            severity=WARNING,
        )


def not_a_local_tensor(core: Core, name: str, value: Any) -> NoReturn:
    if isinstance(value, GlobalView):
        message = tr("{name} is given a GlobalTensor, and vector instructions work only on UB", name=name)
        core.halt("bad-parameter", message, tr("bring the data into a LocalTensor with data_copy first."))
    hint = tr("get one from alloc_tensor, deque or TBuf.get.")
    if isinstance(value, int | float | np.number):
        hint = tr("adds, muls, maxs and mins are the forms that take a number.")
    elif value is None:
        hint = tr("an instruction returns nothing: it writes into its first operand.")
    core.halt("bad-parameter", tr("{name} needs a LocalTensor here, not {kind}", name=name, kind=kind_of(value)), hint)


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
        message, hint = (
            tr("the operands of {name} must have one type, not {found}", name=name, found=found),
            tr("convert with asc.cast first."),
        )
    elif dst.dtype not in allowed:
        message = tr(
            "the chip has no {dtype} {name}; it takes {allowed}",
            dtype=dst.dtype,
            name=name,
            allowed=listing([each.name for each in allowed]),
        )
        hint = tr("convert with asc.cast first, and back afterwards.")
        if dst.dtype is float64:
            hint = tr("NumPy makes float64 by default: pass x.astype(np.float32).")
        elif dst.dtype is bfloat16:
            hint = tr("bfloat16 is only for storage: cast to float32, compute, and cast back.")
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
