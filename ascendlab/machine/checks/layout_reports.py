"""What is wrong with an operand whose tags are not one plain piece of a matrix, if anything is, and how to say it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ascendlab.machine import execute, intervals
from ascendlab.machine.checks.tags import PLACE
from ascendlab.machine.dtypes import Array
from ascendlab.machine.findings import ERROR
from ascendlab.machine.hardware import BLOCK, M
from ascendlab.machine.isa import DATA, Instruction, Span, Who
from ascendlab.machine.patterns import Matrix
from ascendlab.machine.state import CoreState
from ascendlab.wording import later, tr

_EXPLAINS = ("buffer-overrun", "memory-overflow", "misaligned", "bad-parameter", "bad-dtype", "partial-block")
"""A finding of one of these kinds already says why data is out of place."""
_MATRICES = "AB"
_LINES = later("row {line}"), later("column {line}")
_IN_BOUNDS = later("All of it is in bounds, so the device would give wrong numbers without a word.")


class Copy(NamedTuple):
    """A copy into the cube core, of a matrix whose rows are `pitch` elements apart. 0 means of unknown layout."""

    row: int
    dst: Span
    array: int
    first: int
    pitch: int

    def name(self, place: int) -> str:
        """An element, by its place among those of the source."""
        return "({}, {})".format(*divmod(place, self.pitch)) if self.pitch else f"{place:,}"


class Fault(NamedTuple):
    """It spoils these `lines` of a product: its rows for side 0, its columns for side 1, and all of it for None."""

    side: int
    lines: Array | None
    words: Callable[[], tuple[int, int, str, str]]
    """Gives the row to blame, the row that it disagrees with, the message and the hint."""


def report(core: CoreState, fault: Fault, result: Span) -> None:
    """Whatever is undefined in the result has the same cause."""
    execute.suppress_undefined(core.memory, Instruction(core.rows[0].op, M, 0, result))
    if not any(each.code in _EXPLAINS and each.severity == ERROR for each in core.log.found.values()):
        row, other, message, hint = fault.words()
        core.report("layout", message, hint, _IN_BOUNDS, row=row, other=Who(core.index, other))


def examine(
    core: CoreState, copies: dict[int, Copy], row: int, side: int, tags: Array, marks: Array | None
) -> Fault | None:
    """`tags` and `marks` have a row for each row of A or column of B, and a column for each k."""
    marks = np.zeros(tags.shape, bool) if marks is None else marks
    sources, places = np.where(marks, 0, tags >> PLACE), tags % (1 << PLACE)
    present = [copies[number - 1] for number in np.unique(sources) if number]
    astray, leftover = np.zeros(tags.shape, bool), marks.copy()
    for copy in present:
        own = sources == copy.row + 1
        astray |= _astray(copy, own, places)
        if any(other.row > copy.row and other.dst.overlaps(copy.dst) for other in present):
            values = core.memory.read(core.rows[row].srcs[side]).reshape(_matrix(core, row, side).shape)
            leftover |= own & ((values.T if side else values)[: len(tags)] != 0)
    leftover &= ((sources > 0) & ~leftover).any(axis=1, keepdims=True)
    if not (wrong := astray | leftover).any():
        return None
    line, k = divmod(int((astray if astray.any() else leftover).argmax()), tags.shape[1])

    def words() -> tuple[int, int, str, str]:
        copy = copies[int(sources[line, k] if astray.any() else sources[line].max()) - 1]
        where, copied = (
            tr("column {line} of B", line=line) if side else tr("row {line} of A", line=line),
            core.line_of(copy.row),
        )
        m, _, depth, *_ = core.rows[row].args[0]
        if m == 1 and not side:
            message = tr("with m = 1, mmad reads A as one run of k elements, but A was loaded as fractals")
            return row, copy.row, message, tr("pass m = 16, or copy the row in as it is, with no ND to NZ.")
        load = _load_of(core, row, side, line, k)
        if astray.any():
            start = (
                (line, 0)
                if k and sources[line, 0] == sources[line, k]
                else tuple(np.argwhere(sources == copy.row + 1)[0])
            )
            one, two = copy.name(int(places[start])), copy.name(int(places[line, k]))
            first, first_k = _LINES[side].given(line=start[0]), start[1]
            message = tr(
                "{where} has element {two} of the copy on line {copied} at k = {k}, though {first} has its "
                "element {one} at k = {first_k}",
                where=where, two=two, copied=copied, k=k, first=first, one=one, first_k=first_k,
            )  # fmt: skip
            return load, row, message, _recipe(core, copy, row, side)
        outside = intervals.of_indexes(np.flatnonzero(sources[line] != copy.row + 1))
        missing = next((each for each in outside if each[1] > k), (k, k + 1))
        low, high, data = missing[0], missing[1] - 1, tr("undefined data") if marks[line, k] else tr("old data")
        message = tr(
            "mmad sums over k = {depth}, but at k = {low} to {high} {where} has {data} from outside the copy on "
            "line {copied}",
            depth=depth, low=low, high=high, where=where, data=data, copied=copied,
        )  # fmt: skip
        if missing[1] == depth and depth - missing[0] < BLOCK and missing[0] % 16:
            return (
                row,
                copy.row,
                message,
                tr("pass k = {low}, or zero the buffer first: ND to NZ pads only columns.", low=low),
            )
        return load, row, message, _recipe(core, copy, row, side)

    return Fault(side, np.flatnonzero(wrong.any(axis=1)), words)


def _astray(copy: Copy, own: Array, places: Array) -> Array:
    """The elements of one copy that do not fit the others. In any layout, a place is a row's part plus a column's."""
    line, k = divmod(int(own.argmax()), own.shape[1])
    starts = places[np.arange(len(own)), own.argmax(axis=1)]
    along = places - starts[:, None]
    if not copy.pitch:
        return own & own[line] & (own.argmax(axis=1) == k)[:, None] & (along != along[line])
    ks = np.arange(own.shape[1]) - k
    down = own & ((places // copy.pitch - starts[line] // copy.pitch != ks) | (along % copy.pitch != 0))
    same_row = places // copy.pitch == (starts // copy.pitch)[:, None]
    across = own & ((places % copy.pitch - starts[line] % copy.pitch != ks) | ~same_row) & (copy.pitch > 1)
    if k + 1 < own.shape[1] and own[line, k + 1]:  # the next element shows which way k runs
        return down if along[line, k + 1] == copy.pitch != 1 else across
    return min(down, across, key=np.count_nonzero)


def _matrix(core: CoreState, row: int, side: int) -> Matrix:
    pattern = core.rows[row].srcs[side].pattern
    assert isinstance(pattern, Matrix)
    return pattern


def _load_of(core: CoreState, row: int, side: int, line: int, k: int) -> int:
    """The load that brought an element of an Mmad's operand, or the Mmad itself if none did."""
    span, matrix = core.rows[row].srcs[side], _matrix(core, row, side)
    address = span.start + matrix.rows.offsets()[k if side else line] + matrix.columns.offsets()[line if side else k]
    for index in range(row - 1, -1, -1):
        dst = core.rows[index].dst
        if dst and dst.space == span.space and any(start <= address < end for start, end in dst.runs()):
            return index if core.rows[index].op.kind in DATA else row
    return row


def _recipe(core: CoreState, copy: Copy, row: int, side: int) -> str:
    k, dst = core.rows[row].args[0][2], copy.dst
    per_row = -(-k * dst.dtype.size // BLOCK)
    wanted = (
        tr(
            "mmad wants B's fractals row by row, each with k along its own rows: a B stored as [K, N] must be "
            "transposed"
        )
        if side
        else tr("mmad wants A's fractals row by row, {per_row} to a row for k = {k}", per_row=per_row, k=k)
    )
    if not isinstance(dst.pattern, Matrix):
        return tr(
            "check the strides against the way that the copy on line {line} lays it out. {wanted}.",
            line=core.line_of(copy.row),
            wanted=wanted,
        )
    pitch = dst.pattern.columns.loops[0][1] // BLOCK
    stride = pitch / 16
    return tr(
        "in L1 its columns of fractals are {pitch} rows apart, which is a stride of {stride:g}; {wanted}.",
        pitch=pitch, stride=stride, wanted=wanted,
    )  # fmt: skip


def other_pitch(core: CoreState, row: int, mmad: int) -> Fault:
    def words() -> tuple[int, int, str, str]:
        reader = core.rows[row]
        read, made = (reader.dst if reader.pipe == M else reader.srcs[0]), core.rows[mmad].dst
        assert read and made and isinstance(read.pattern, Matrix) and isinstance(made.pattern, Matrix)
        line, wrote, reads = core.line_of(mmad), made.pattern.rows.length, read.pattern.columns.loops[0][1] // 64
        message = tr(
            "mmad on line {line} wrote L0C with a pitch of {wrote} rows, and {name} reads it with a pitch of {reads}",
            line=line, wrote=wrote, name=reader.op.name, reads=reads,
        )  # fmt: skip
        hint = tr("src_stride must be that mmad's m, rounded up to 16, also for a short last tile.")
        return row, mmad, message, tr("every K step must have the same m.") if reader.pipe == M else hint

    return Fault(0, None, words)


def wrong_step(core: CoreState, row: int, side: int, copy: Copy, last: int, now: int, k: int, along_k: int) -> Fault:
    def words() -> tuple[int, int, str, str]:
        found, wanted = (copy.name(place - copy.first) for place in (now, last + k * along_k))
        width, name, other = BLOCK // copy.dst.dtype.size, _MATRICES[side], _MATRICES[1 - side]
        message = tr(
            "this K step starts at element {found} of {name}, but {other} goes on, so it needs {wanted}",
            found=found, name=name, other=other, wanted=wanted,
        )  # fmt: skip
        hint = tr(
            "in NZ a row of {dtype} is {width} elements, so row r starts at r * {width}, and column c at c * the "
            "pitch in rows.",
            dtype=copy.dst.dtype,
            width=width,
        )
        return _load_of(core, row, side, 0, 0), row, message, hint

    return Fault(side, None, words)
