"""Mmad: C = A B, or C + A B, or bias + A B."""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ascendlab.language import catalog, operands
from ascendlab.language.cube import layouts, routes
from ascendlab.language.cube.params import MmadParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import dtypes, execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import BIAS, FRACTAL, L0A, L0B, L0C, M
from ascendlab.machine.intervals import round_up
from ascendlab.machine.isa import MMAD, Instruction, Op, Span
from ascendlab.wording import later, tr

SUMS = {
    dtypes.float16: dtypes.float32, dtypes.bfloat16: dtypes.float32, dtypes.float32: dtypes.float32,
    dtypes.int8: dtypes.int32,
}  # fmt: skip
"""The type of the sums, for each type of operand."""
_PLACES = {later("result"): (L0C, "CO1"), later("left operand"): (L0A, "A2"), later("right operand"): (L0B, "B2")}
_EVERY_HALF = np.arange(65536, dtype=np.uint16).view(np.float16)
with np.errstate(invalid="ignore"):
    _WIDENED = _EVERY_HALF.astype(np.float32)
"""Looking a half up is three times as fast as NumPy's conversion."""


class Sizes(NamedTuple):
    m: int
    n: int
    k: int


def _product(a: Array, b: Array, *rest: Any) -> Array:
    """The chip's order of adding is not documented. Here it is BLAS's, in float32; integers are exact, and saturate."""
    *start, (m, n, k) = rest
    exact = a.dtype == np.int8
    wide: type = np.float64 if exact else np.float32
    a, b = (_WIDENED.take(each.view(np.uint16)) if each.dtype == np.float16 else each.astype(wide) for each in (a, b))
    sums = np.broadcast_to(a.reshape(-1, k) @ b.reshape(k, -1), (round_up(m, 16), round_up(n, 16)))
    if start:
        sums = sums + start[0].reshape(-1, sums.shape[1])
    return (sums.clip(-(2**31), 2**31 - 1).astype(np.int32) if exact else sums).ravel()


def _undefined(values: list[Array], marks: list[Array], sizes: Sizes) -> Array:
    """A sum is undefined if anything in its row of A or its column of B is."""
    rows, columns = marks[0].reshape(-1, sizes.k).any(1, keepdims=True), marks[1].reshape(sizes.k, -1).any(0)
    found = np.broadcast_to(rows | columns, (round_up(sizes.m, 16), round_up(sizes.n, 16)))
    return (found | (marks[2].reshape(-1, found.shape[1]) != 0) if marks[2:] else found).ravel()


def _in_hf32(ties_to_zero: bool, a: Array, b: Array, *rest: Any) -> Array:
    def rounded(values: Array) -> Array:
        bits = values.view(np.uint32)
        shortened = (bits + 0x7FF + (0 if ties_to_zero else bits >> 12 & 1)) >> 12 << 12
        return np.where(np.isfinite(values), shortened.view(np.float32), values)

    return _product(rounded(a), rounded(b), *rest)


@cache
def _op(flag: int, hf32: bool, ties_to_zero: bool) -> Op:
    compute = partial(_in_hf32, ties_to_zero) if hf32 else _product
    return Op("mmad", MMAD, execute.calculate, compute, _undefined, (1, 1 if hf32 else 2), unit_flag=flag)


_OPERANDS = "Local_<T> dst, Local_<U> fm, Local_<W> filter"


@catalog.cube(f"<T, U, W>({_OPERANDS}, params)", f"<T, U, W, X>({_OPERANDS}, Local_<X> bias, params)", once=True)
def mmad(
    dst: LocalTensor, fm: LocalTensor, filter: LocalTensor, bias: LocalTensor | MmadParams | None = None,
    params: MmadParams | None = None,
) -> None:  # fmt: skip
    """Multiply `fm` (m x k, in L0A) by `filter` (k x n, in L0B) into `dst` (in L0C).

    With `cmatrix_init_val=False` it adds to `dst`, or to the `bias` if there is one.
    """
    core = enter()
    if params is None and not isinstance(bias, LocalTensor):
        bias, params = None, bias
    m, n, k, flag = routes.fields(core, "mmad", params, MmadParams, m=4095, n=4095, k=4095, unit_flag=3)
    assert params and not isinstance(bias, MmadParams)
    _check_operands(core, dst, fm, filter)
    if not (m and n and k):
        return None
    size, rows, columns = fm.dtype.size, round_up(m, 16), round_up(n, 16)
    left = layouts.zz(rows, k, size, round_up(k, 16) if params.k_direction_align and size == 4 else k)
    shapes = (
        layouts.nz(rows, columns, rows, 4, 16),
        left if m > 1 else layouts.nd(1, k, k, size),
        layouts.zn(k, columns, size),
    )
    advice = later(
        "m = {m}, n = {n} and k = {k} are each rounded up to whole fractals, and the buffer must hold those.",
        m=m,
        n=n,
        k=k,
    )
    c, a, b = (
        operands.local(core, "mmad", tensor, 0, shape, align, advice)
        for tensor, shape, align in zip((dst, fm, filter), shapes, (2 * FRACTAL, FRACTAL, FRACTAL))
    )
    start = _start(core, dst, c, bias, params, columns)
    modes = core.registers.vector
    op = _op(unit_flag(core, flag), modes.hf32 and size == 4, modes.hf32_ties_to_zero)
    core.issue(Instruction(op, M, core.site, c, (a, b, *start), (Sizes(m, n, k),)))


def unit_flag(core: Core, flag: int) -> int:
    if flag == 1:
        core.report(
            "bad-parameter",
            tr("unit_flag is 1, and must be 0, 2 or 3"),
            tr("use 3 to hand a result over, and 2 before that."),
        )
    return flag if flag > 1 else 0


def _check_operands(core: Core, *tensors: LocalTensor) -> None:
    for tensor, (role, (space, position)) in zip(tensors, _PLACES.items()):
        if (found := routes.space_of(core, "mmad", tensor)) != space:
            wanted, given = core.chip.spaces[space].name, core.chip.spaces[found].name
            message = tr(
                "the {role} of mmad must lie in {wanted}, and this one lies in {given}",
                role=role,
                wanted=wanted,
                given=given,
            )
            core.halt(
                "bad-route",
                message,
                tr("use a tensor of TPosition.{position}; load_data fills A2 and B2 from L1.", position=position),
            )
    dst, fm, filter = tensors
    routes.check_type(core, "mmad", SUMS, fm, filter)
    if dst.dtype is not SUMS[fm.dtype]:
        message = tr(
            "mmad of {dtype} gives {sums}, and its result is a tensor of {dst_dtype}",
            dtype=fm.dtype,
            sums=SUMS[fm.dtype],
            dst_dtype=dst.dtype,
        )
        core.halt("bad-dtype", message, tr("keep the sums wide in L0C: fixpipe narrows them on the way out."))


def _start(
    core: Core, dst: LocalTensor, c: Span, bias: LocalTensor | None, params: MmadParams, columns: int
) -> list[Span]:
    """What the products are added to, if anything."""
    if params.cmatrix_init_val and not (params.is_bias and bias is None):
        if bias is not None:
            message = tr("mmad is given a bias, and cmatrix_init_val=True makes it start from zero instead")
            core.report("bad-parameter", message, tr("pass cmatrix_init_val=False with a bias."), severity=WARNING)
        return []
    if bias is None and params.cmatrix_source:  # the bias table, from its start
        table = (each for each in core.trace.buffers if each.span.space == BIAS and each.span.start == 0)
        if not (buffer := next(table, None)):
            core.halt(
                "bad-parameter",
                tr("cmatrix_source=True reads the bias table, and there is no C2 tensor"),
                tr("pass a bias."),
            )
        return [Span(BIAS, 0, columns * 4, dst.dtype, buffer=buffer.span.buffer)]
    if bias is None or routes.space_of(core, "mmad", bias) == L0C:
        return [c]
    routes.pipe_for(core, "mmad", dst, bias, [(BIAS, L0C)])
    routes.check_type(core, "mmad", [dst.dtype], dst, bias)
    return [operands.local(core, "mmad", bias, columns, None, 64, tr("a bias has n values, rounded up to 16."))]
