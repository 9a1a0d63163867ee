"""What looks wrong in the story of a wrong element. Each rule wants evidence, since a false lead is worse than none."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ascendlab.analysis.provenance import BITWISE, Need, Provenance, compared_lanes
from ascendlab.analysis.story import Story, is_atomic, number
from ascendlab.machine.dtypes import Array, uint8
from ascendlab.machine.hardware import GM
from ascendlab.machine.isa import LOAD, REDUCE, STORE, VECTOR, Instruction, Who
from ascendlab.wording import plural, sentences, tr

_MOST = 3


class Wrong(NamedTuple):
    """An output, flattened, and the element whose story is told."""

    name: str
    got: Array
    wanted: Array
    wrong: Array
    element: int


def of(story: Story, output: Wrong) -> list[str]:
    found = dict.fromkeys(text for rule in _RULES for text in rule(story, output))
    return [tr("Suspect: {text}", text=text) for text in list(found)[:_MOST]]


def _reads(story: Story) -> Iterator[tuple[Who, Need]]:
    """Each read on the way, behind scalars too, with the row that wrote what it found."""
    for trail in (story.found, *story.behind_scalars):
        yield from ((step.who, step.need) for step in trail.steps if step.need)


def _source_of(trail: Provenance, need: Need) -> Who | None:
    """The latest row that gave a need's reader any of these bytes."""
    steps = (
        step for step in trail.steps if step.need and (step.need.reader, step.need.span) == (need.reader, need.span)
    )
    return next((step.who for step in steps if step.need and np.isin(step.need.addresses, need.addresses).any()), None)


def _empty(story: Story, output: Wrong) -> Iterator[str]:
    """A call of no elements on a buffer, after the element was last written there and before it was read."""
    for writer, (reader, span, *_) in _reads(story):
        for call in story.trace.cores[reader.core].empty:
            same_place = call.dst.space != GM and (call.dst.buffer, call.dst.start) == (span.buffer, span.start)
            if same_place and writer.row < call.row <= reader.row:
                yield tr(
                    "{name} on {line} was given no elements to work on, and did nothing.",
                    name=call.name,
                    line=story.line_at(call.site),
                )


def _stopped_short(story: Story, output: Wrong) -> Iterator[str]:
    store = story.trace.at(story.store).dst
    assert store
    stored = store.addresses() * len(output.wrong) // story.trace.arrays[store.array].nbytes
    some_are_right = not output.wrong.take(stored, mode="clip").all()
    for trail in (story.found, *story.behind_scalars):
        for who, need in trail.passed_over:
            row, source = story.trace.at(who), _source_of(trail, need)
            assert row.dst
            since = (step.who for step in trail.steps if step.who != who and (not source or step.who > source))
            if row.op.kind not in (LOAD, VECTOR) or any(story.trace.at(each).site == row.site for each in since):
                continue  # another turn of the same loop did reach it
            if source and (made := story.trace.at(source)).site == row.site and made.dst.start != row.dst.start:  # type: ignore[union-attr]
                continue  # the loop goes over the tensor piece by piece
            call_at = story.trace.cores[who.core].call_at
            if (call := call_at(who.row)) and any(each and call_at(each.row) is call for each in (source, need.reader)):
                continue  # another step of the same library call did reach it
            if source and not story.trace.at(source).srcs and need.reduction:
                continue  # padding, which has a note of its own
            call_name, reader, count = story.call(who), story.call(need.reader), need.span.count
            elements = plural(row.dst.count, "element")
            if row.dst.start <= need.span.start and row.dst.end <= need.addresses[0] and row.srcs:
                yield tr(
                    "{call_name} stops short of this element: it writes {elements}, of the {count:,} that "
                    "{reader} reads.",
                    call_name=call_name, elements=elements, count=count, reader=reader,
                )  # fmt: skip
            elif some_are_right and row.srcs:
                yield tr(
                    "{call_name} leaves this element out: it writes {elements}, of the {count:,} that {reader} reads.",
                    call_name=call_name, elements=elements, count=count, reader=reader,
                )  # fmt: skip


def _short_reduction(story: Story, output: Wrong) -> Iterator[str]:
    """A reduction that ends inside what its source's writer left, with no later call on its line for the rest."""
    for writer, (reader, span, *_) in _reads(story):
        row, reduction, core = story.trace.at(writer), story.trace.at(reader), story.trace.cores[reader.core]
        if reduction.op.kind != REDUCE or core.call_at(reader.row) or not row.dst or not row.srcs or row.dst.pattern:
            continue
        left = row.srcs[0].count if row.op.kind == LOAD else row.dst.count - 7  # a vector count may be rounded up
        following = (each for each in core.rows[writer.row : reader.row + 200] if each.op.kind == REDUCE)
        rest_reduced = any(span.end <= each.srcs[0].end - 1 < row.dst.end for each in following)
        if row.dst.start == span.start and not span.pattern and span.count < left and not rest_reduced:
            yield (
                tr(
                    "{call} stops short: it takes {elements}, and {other_call} left more.",
                    call=story.call(reader), elements=plural(span.count, "element"), other_call=story.call(writer),
                )
            )  # fmt: skip


def _retyped(story: Story, output: Wrong) -> Iterator[str]:
    """Floats that are read as another type, or the other way round, where no instruction works on their bits."""
    for step in story.found.steps:
        row, need = story.trace.at(step.who), step.need
        if row.op.kind == LOAD:
            given, read_as = story.trace.arrays[row.srcs[0].array], row.srcs[0].dtype
            if given.dtype not in (uint8, read_as) and (given.dtype.is_float() or read_as.is_float()):
                yield tr(
                    "{call} reads the {dtype} of {name} as {read_as}.",
                    call=story.call(step.who), dtype=given.dtype, name=given.name, read_as=read_as,
                )  # fmt: skip
        if not need or not row.dst or row.dst.dtype is need.span.dtype or row.op.kind == REDUCE:
            continue
        on_bits = {row.op.name, story.trace.at(need.reader).op.name} & set(BITWISE)
        if row.op.picks or story.trace.at(need.reader).op.picks:
            continue  # a sorted record holds a float and an index, under one type
        raw_bytes = row.op.kind in (LOAD, STORE) and row.dst.dtype is uint8
        if (row.dst.dtype.is_float() or need.span.dtype.is_float()) and not on_bits and not raw_bytes:
            yield (
                tr(
                    "{call} reads as {dtype} the bytes that {other_call} wrote as {dst_dtype}. Only a cast converts.",
                    call=story.call(need.reader), dtype=need.span.dtype, other_call=story.call(step.who),
                    dst_dtype=row.dst.dtype,
                )
            )  # fmt: skip


def _atomic(story: Story, output: Wrong) -> Iterator[str]:
    """The first store to the element was atomic, so what the array held before the launch is part of the result."""
    store = story.trace.at(story.store).dst
    assert store
    first = next(each for each in story.moments.values() if each.row.dst and each.row.dst.array == store.array)
    if not is_atomic(first.row):
        return
    mode, old = first.row.args[0], first.sources[1][first.lanes[0]] if first.sources else None
    if old is None or (old != 0 if mode == "add" else old == output.got[output.element]):
        held = tr("whatever it held") if old is None else tr("the {number} that it held", number=number(old))
        call, element = story.call(first.who), f"{output.name}[{output.element}]"
        yield sentences(
            tr(
                "{call} is an atomic {mode}, switched on at {line}, so {element} includes {held} before the launch.",
                call=call, mode=mode, line=story.line_at(first.row.args[1]), element=element, held=held,
            )
            if first.row.args[1:]
            else tr(
                "{call} is an atomic {mode} so {element} includes {held} before the launch.",
                call=call, mode=mode, element=element, held=held,
            ),
            tr("End the mode sooner, or clear the array first."),
        )  # fmt: skip


def _rounding(story: Story, output: Wrong) -> Iterator[str]:
    got, wanted = (values[output.wrong].astype(np.float64) for values in (output.got, output.wanted))
    directions = {
        tr("too low"): got < wanted,
        tr("too high"): got > wanted,
        tr("too near 0"): abs(got) < abs(wanted),
        tr("too far from 0"): abs(got) > abs(wanted),
    }
    bias = next((words for words, holds in directions.items() if holds.all()), "")
    for moment in story.moments.values():
        row, who = moment.row, moment.who
        if row.op.name != "cast" or story.name(who) != "cast" or moment.results is None or not moment.operands():
            continue
        before, after, final = float(moment.operands()[0]), float(moment.results[0]), float(output.got[output.element])
        whole = moment.results.dtype.kind in "iu" or row.dst.dtype is row.srcs[0].dtype  # type: ignore[union-attr]
        step = max(abs(final / after) if after else 1, 1) if whole else abs(final) / 128
        old, new = number(before), number(after)
        if whole and abs(before - after) >= 1:
            yield tr(
                "cast on {line} saturates: {old} does not fit, and becomes {new}.",
                line=story.line(who), old=old, new=new,
            )  # fmt: skip
        elif bias and before != after and abs(final - float(output.wanted[output.element])) <= 1.01 * step:
            mode = getattr(row.args[-1], "name", tr("its scale"))
            yield tr(
                "{call} rounds {old} to {new} with {mode}, and every wrong element is {bias}.",
                call=story.call(who), old=old, new=new, mode=mode, bias=bias,
            )  # fmt: skip


def _lost_nan(story: Story, output: Wrong) -> Iterator[str]:
    for step in story.found.steps:
        moment = story.moments[step.who]
        drops = moment.row.op.name.startswith("compare") and moment.row.args[-1].name != "NE"
        if drops and moment.sources and step.need:
            lanes = compared_lanes(moment.row, step.lanes[:1], step.need.bits[:1])
            if any(np.isnan(values[lanes].astype(float)).any() for values in moment.sources):
                select = next((each for each in story.moments if story.trace.at(each).op.name == "select"), None)
                call = story.call(step.who)
                if select:
                    yield tr(
                        "{call} meets a NaN, for which its test is false, so select on {line} goes by a bit of 0.",
                        call=call,
                        line=story.line(select),
                    )
                else:
                    yield tr("{call} meets a NaN, for which its test is false.", call=call)


def _overflow(story: Story, output: Wrong) -> Iterator[str]:
    """One that reaches the output has a finding. This is for one that a later step hides, as 1 / inf does."""
    for who, moment in story.moments.items() if np.isfinite(float(output.got[output.element])) else ():
        operands = moment.operands() if moment.row.op.compute else []
        if moment.results is None or not operands or not np.isfinite(np.array(operands, float)).all():
            continue
        if np.isinf(float(moment.results[0])):
            yield tr("{call} overflows to infinity, from {number}.", call=story.call(who), number=number(operands[0]))


def _other_element(story: Story, output: Wrong) -> Iterator[str]:
    """If the element was only copied, and its expected value stands once in the same input."""
    rows: list[Instruction] = [moment.row for moment in story.moments.values()]
    if story.trace.inputs and [row.op.kind for row in rows] == [LOAD, STORE]:
        array = story.trace.arrays[rows[0].srcs[0].array]
        values = np.frombuffer(story.trace.inputs[rows[0].srcs[0].array], array.dtype.numpy)
        if len(places := np.flatnonzero(values == output.wanted[output.element])) == 1:
            load = story.call(next(iter(story.moments)))
            yield tr(
                "the expected value is {name}[{places}], and {load} brought another element.",
                name=array.name, places=places[0], load=load,
            )  # fmt: skip


_RULES = _empty, _stopped_short, _short_reduction, _retyped, _atomic, _rounding, _lost_nan, _overflow, _other_element
