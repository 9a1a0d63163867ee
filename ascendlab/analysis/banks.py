"""The cycles of a vector instruction's repeats, with UB bank conflicts.

UB is 16 groups of 3 banks. A block's group is its number modulo 16, and its bank in the group is its address // 65536.
In one cycle a group serves one read and one write, and not from the same bank.
"""

from functools import lru_cache

import numpy as np

from ascendlab.machine import patterns
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import BLOCK, CMPMASK, REPEAT
from ascendlab.machine.isa import REDUCE, Instruction, Span
from ascendlab.machine.patterns import Lanes, Pieces

_GROUPS, _BLOCKS_PER_BANK_SET = 16, 65536 // BLOCK

Operand = tuple[int, Lanes]


def lanes_of(row: Instruction) -> list[tuple[Span, Lanes]]:
    """The operands of a vector instruction that follow its lanes, the destination first if it is one."""
    assert row.dst
    spans = row.srcs[:1] if row.op.kind == REDUCE else (row.dst, *row.srcs)
    spans = tuple([span for span in spans if span.space != CMPMASK])
    counts = [span.count for span in spans]
    count = max(counts)
    spans = tuple([span for span, own in zip(spans, counts) if own == count])
    width = REPEAT // max([span.dtype.size for span in spans])
    return [(span, patterns.as_lanes(span.pattern, count, span.dtype.size, width)) for span in spans]


def repeat_cycles(row: Instruction) -> float:
    if row.op.picks and row.dst:  # its operands do not advance in step, so the slowest one counts
        spans = [row.dst, *(span for span in row.srcs if isinstance(span.pattern, Lanes | Pieces))]
        return row.op.cycles[row.dst.dtype.size > 2] * max(map(_cycles_alone, spans))
    operands = lanes_of(row)
    rate = row.op.cycles[operands[-1][0].dtype.size > 2]
    dst = (operands[0][0].start, operands[0][1]) if operands[0][0] is row.dst and row.op.kind != REDUCE else None
    return rate * _conflict_cycles(dst, tuple((span.start, lanes) for span, lanes in operands[bool(dst) :]))


def conflict_cycles(row: Instruction) -> float:
    """The part of `repeat_cycles` that operands at better addresses would not take, if they advance in step."""
    if row.op.picks:
        return 0
    operands = lanes_of(row)
    repeats = max(lanes.form.repeats * -(-lanes.form.width * lanes.size // REPEAT) for _, lanes in operands)
    return max(repeat_cycles(row) - row.op.cycles[operands[-1][0].dtype.size > 2] * repeats, 0)


def _cycles_alone(span: Span) -> int:
    if isinstance(span.pattern, Pieces):
        blocks = (span.start + np.array(span.pattern.starts)) // BLOCK
        return int(_crowding(blocks.reshape(-1, 8)).sum()) * span.pattern.length // BLOCK
    lanes = patterns.as_lanes(span.pattern, span.count, span.dtype.size, REPEAT // span.dtype.size)
    return _conflict_cycles(None, ((span.start, lanes),))


def _blocks(operand: Operand) -> Array:
    """The block numbers that each repeat touches, with -1 for blocks whose lanes are all off.

    A repeat of more than eight blocks counts as several.
    """
    start, (form, size, block_stride, repeat_stride) = operand
    per_block = BLOCK // size
    firsts = np.arange(0, form.width, per_block)
    on = np.array([bool(form.mask >> int(first) & (1 << per_block) - 1) for first in firsts])
    repeats = np.arange(form.repeats)[:, None]
    blocks = (start + repeats * repeat_stride + np.arange(len(firsts)) * block_stride) // BLOCK
    touched = np.where(on & (repeats * form.width + firsts < form.stop), blocks, -1)
    return touched.reshape(-1, min(len(firsts), REPEAT // BLOCK))


def _crowding(blocks: Array) -> Array:
    """For each repeat, the most distinct blocks in one group."""
    blocks = np.sort(blocks, axis=1)
    distinct = (blocks >= 0) & (np.diff(blocks, axis=1, prepend=-1) != 0)
    return ((blocks[:, :, None] % _GROUPS == np.arange(_GROUPS)) & distinct[:, :, None]).sum(axis=1).max(axis=1)


def _bank(blocks: Array) -> Array:
    return blocks // _BLOCKS_PER_BANK_SET * _GROUPS + blocks % _GROUPS


@lru_cache(maxsize=4096)
def _conflict_cycles(dst: Operand | None, srcs: tuple[Operand, ...]) -> int:
    """The repeats, each counted as often as its conflicts make it run."""
    if not (dst or srcs[0])[1].form.repeats:
        return 0
    reads, cycles = [_blocks(src) for src in srcs], np.ones(1, int)
    if reads:
        cycles = np.maximum(cycles, _crowding(np.hstack(reads)))
    if dst:
        writes = _blocks(dst)
        cycles = np.maximum(cycles, _crowding(writes))
        for read in reads:
            same_bank = (_bank(read)[:, :, None] == _bank(writes)[:, None, :]) & (read >= 0)[:, :, None]
            clash = (same_bank & (writes >= 0)[:, None, :]).any(axis=(1, 2))
            if read.shape == writes.shape:  # lined up block for block, the write just slips by one repeat
                clash &= ((read - writes) % _GROUPS).any(axis=1)
            cycles = np.maximum(cycles, 2 * clash)
    return int(cycles.sum())
