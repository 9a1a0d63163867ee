"""The steps of the SoftMax family on one pass of rows, in floats.

A *statistic* is an operand with a number for each row, such as its sum. The number fills a block, unless it is packed.
"""

from ascendlab.language.adv.rows import LANES, Rows, apply_by_blocks, as_float, convert, reduce_rows, spread
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.rearrange import brcb
from ascendlab.language.basic.reductions import block_reduce_sum
from ascendlab.language.params import BinaryRepeatParams, BrcbRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float32
from ascendlab.machine.hardware import BLOCK

Local = LocalTensor


class Pass:
    """The scratch of a pass: for each row 64 floats of `room`, then 8 for `values`, then `more` of the call's own."""

    def __init__(self, rows: Rows, scratch: Local, packed: bool) -> None:
        self.rows, self.count, self.packed = rows, rows.height, packed
        self.room, self.values, self.more = scratch, scratch[LANES * self.count], scratch[(LANES + 8) * self.count]
        self.spare = scratch[8 * self.count], scratch[16 * self.count]
        """Two more sets of values, which last until `room` is next used."""

    def load(self, values: Local, statistic: Local) -> Local:
        if self.packed:
            convert(values, statistic, self.count)
        else:
            blocks = Rows(self.count, BLOCK // statistic.dtype.size, 1)
            wide = as_float(statistic, self.room[24 * self.count], blocks.size)
            reduce_rows(v.maximum, values, wide, self.room, blocks)
        return values

    def store(self, statistic: Local | None, values: Local) -> None:
        if statistic is None:
            return
        if self.packed:
            return convert(statistic, values, self.count)
        if statistic.dtype is not float32:
            narrow = self.room[24 * self.count].reinterpret_cast(statistic.dtype)
            convert(narrow, values, self.count)
            values = narrow
        (groups, rest), pitch = divmod(self.count, 8), BLOCK // statistic.dtype.size
        if groups:
            brcb(statistic, values, groups, BrcbRepeatParams(1, 8))
        spread(statistic[8 * groups * pitch], values[8 * groups], rest, pitch)

    def exponentials(self, dst: Local, x: Local) -> Local:
        """exp(x - values), in `dst` if that holds floats."""
        y = dst if dst.dtype is float32 else self.more
        apply_by_blocks(v.sub, y, x, self.values, self.room, self.rows)
        v.exp(y, y, self.rows.size)
        return y


def softmax(this: Pass, dst: Local, sums: Local | None, maxes: Local | None, src: Local, log: bool = False) -> None:
    y = dst if dst.dtype is float32 else this.more
    flash(this, y, sums, maxes, None, None, src, None, None, divide=True)
    if log:
        v.ln(y, y, this.rows.size)
        v.muls(y, y, 0.4342944819, this.rows.size)
    convert(dst, y, this.rows.size)


def simple(this: Pass, dst: Local, src: Local, sums: Local, maxes: Local) -> None:
    this.load(this.values, maxes)
    y = this.exponentials(dst, as_float(src, this.more, this.rows.size))
    apply_by_blocks(v.div, y, y, this.load(this.values, sums), this.room, this.rows)
    convert(dst, y, this.rows.size)


def flash(
    this: Pass, dst: Local, sums: Local | None, maxes: Local | None, exp_max: Local | None, own_max: Local | None,
    src: Local, old_sums: Local | None, old_maxes: Local | None, divide: bool = False,
) -> None:  # fmt: skip
    """Without old statistics this is the first piece of its rows. With `divide`, results are shares of the new sum."""
    rows, count, values, (factor, old) = this.rows, this.count, this.values, this.spare
    x = as_float(src, this.more, rows.size)
    reduce_rows(v.maximum, values, x, this.room, rows)
    this.store(own_max, values)
    if old_maxes:
        v.maximum(values, values, this.load(old, old_maxes), count)
    y = this.exponentials(dst, x)
    if old_maxes and old_sums:
        v.sub(factor, this.load(old, old_maxes), values, count)
        v.exp(factor, factor, count)
        this.store(None if divide else exp_max, factor)
        this.store(maxes, values)
        v.mul(values, this.load(old, old_sums), factor, count)
        reduce_rows(v.add, this.room, y, this.room, rows)
        if divide:
            convert(factor, values, count)
        v.add(values, values, this.room, count)
        if divide:
            v.div(factor, factor, values, count)
            this.store(exp_max, factor)
    else:
        this.store(maxes, values)
        reduce_rows(v.add, values, y, this.room, rows)
    this.store(sums, values)
    if divide:
        apply_by_blocks(v.div, y, y, values, this.room, rows)
    convert(dst, y, rows.size)


def shifted_flash(
    this: Pass, dst: Local, sums: Local, maxes: Local, exp_max: Local | None, means: Local, src: Local,
    old_sums: Local | None, old_maxes: Local | None, old_means: Local | None, gain: float, pieces: int,
) -> None:  # fmt: skip
    """`flash`, once each eighth of a row has been moved by `gain` times its mean's distance from the row's."""
    (count, k, _), values, (new, old) = this.rows, this.values, this.spare
    x, eighths, lift = as_float(src, this.more, count * k), this.more[count * k], this.more[count * (k + 8)]
    # Huawei's eight sums: only the first 512 columns are cut into runs, and the rest are dealt out.
    for row in range(count):
        partial = this.room[row * LANES]
        block_reduce_sum(partial, x[row * k], 8, LANES, 1, 1, 8)
        if k > 512:
            v.add(partial, x[row * k + 512], partial, LANES, k // LANES - 8, BinaryRepeatParams(1, 1, 1, 0, 8, 0))
    block_reduce_sum(eighths, this.room, count, LANES, 1, 1, 8)
    v.muls(eighths, eighths, 8 / k, 8 * count)
    reduce_rows(v.add, lift, eighths, this.room, Rows(count, 8, 8))
    v.muls(lift, lift, 1 / 8, count)
    apply_by_blocks(v.sub, eighths, eighths, lift, this.room, Rows(count, 8, 8))
    v.muls(eighths, eighths, gain, 8 * count)
    apply_by_blocks(v.add, x, x, eighths, this.room, Rows(8 * count, k // 8, k // 8))
    if not (old_means and old_maxes):
        this.store(means, lift)
        return flash(this, dst, sums, maxes, None, None, x, None, None)
    v.muls(new, this.load(old, old_means), pieces - 1, count)
    v.add(new, new, lift, count)
    v.muls(new, new, 1 / pieces, count)
    this.store(means, new)
    v.sub(old, old, lift, count)  # the old maximum, as it would be had its piece been moved as this one is
    v.axpy(this.load(values, old_maxes), old, gain, count)
    this.store(maxes, values)
    v.sub(lift, lift, new, count)
    flash(this, dst, sums, maxes, exp_max, None, x, old_sums, maxes)
    v.axpy(this.load(values, maxes), lift, gain, count)
    this.store(maxes, values)


def gradient(this: Pass, dst: Local, grad: Local, src: Local, is_front: bool) -> None:
    rows, work = this.rows, this.more
    y = as_float(src, work[rows.size], rows.size)
    v.mul(work, as_float(grad, work, rows.size), y, rows.size)
    reduce_rows(v.add, this.values, work, this.room, rows)
    if is_front:
        return this.store(dst, this.values)
    apply_by_blocks(v.sub, work, as_float(grad, work, rows.size), this.values, this.room, rows)
    result = dst if dst.dtype is float32 else work
    v.mul(result, work, y, rows.size)
    convert(dst, result, rows.size)
