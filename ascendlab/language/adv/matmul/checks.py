"""Mistakes in setting a Matmul up, told in its own terms and not in those of the instructions that it issues."""

from typing import Any

from ascendlab.language import operands, positions
from ascendlab.language.adv.matmul.engine import LONGEST_ROW
from ascendlab.language.adv.matmul.product import Product
from ascendlab.language.adv.matmul.rules import parts
from ascendlab.language.adv.matmul.types import CubeFormat, MatmulType
from ascendlab.language.cube import layouts, results, routes
from ascendlab.language.cube.multiply import SUMS
from ascendlab.language.enums import QuantModes
from ascendlab.language.tensors import GlobalTensor
from ascendlab.machine import intervals
from ascendlab.machine.core import Core
from ascendlab.machine.dtypes import float16, float32, int4
from ascendlab.machine.errors import Halt, NotModelledError
from ascendlab.machine.findings import ERROR, WARNING, Finding
from ascendlab.machine.hardware import GM, L0C, L1, UB
from ascendlab.machine.intervals import Interval, kind_of
from ascendlab.machine.isa import STORE, Span
from ascendlab.wording import listing, plural

ROLES = {
    "A": ("ND NZ VECTOR", (GM, UB, L1)), "B": ("ND NZ", (GM, UB, L1)),
    "C": ("ND NZ ND_ALIGN", (GM, UB, L0C)), "the bias": ("ND NZ ND_ALIGN", (GM, UB, L0C)),
}  # fmt: skip
"""The formats and memories of each operand. With no type of its own, the bias has C's."""
_ROWS_PER_STEP = 8
_TAIL = "give a core at the edge its smaller share with set_tail, and check its offset."


def matmul_type(core: Core, name: str, kind: Any) -> MatmulType:
    if not isinstance(kind, MatmulType):
        core.halt("bad-parameter", f"Matmul needs a MatmulType for {name}, not {kind_of(kind)}", "make one.")
    if kind.dtype is int4:
        raise NotModelledError("A Matmul of int4 is not modelled: use half, bfloat16, float or int8.")
    (formats, spaces), space = ROLES[name], positions.SPACES.get(kind.position.name)
    if kind.format.name not in formats.split() or space not in spaces or (space == L1 and kind.format.name != "NZ"):
        raise NotModelledError(f"A Matmul with {name} as {kind.format.name} at {kind.position.name} is not modelled.")
    return kind


def types(core: Core, a: MatmulType, b: MatmulType, c: MatmulType) -> None:
    if a.dtype is not b.dtype or a.dtype not in SUMS:
        hint = f"give both the same type, out of {listing([each.name for each in SUMS])}."
        core.halt("bad-dtype", f"Matmul cannot multiply {a.dtype} by {b.dtype}", hint)
    made = dict.fromkeys(to for pairs in results.MODES.values() for sums, to in pairs if sums is SUMS[a.dtype])
    if c.dtype not in made:
        hint = f"C can be {listing([each.name for each in made]).replace(' and ', ' or ')}."
        core.halt("bad-dtype", f"a Matmul of {a.dtype} cannot give {c.dtype}", hint)


def tensor(core: Core, name: str, given: Any, kind: MatmulType) -> None:
    """An operand must be what its `MatmulType` says. C may go to GM whatever that says."""
    space, declared = routes.space_of(core, f"Matmul's {name}", given), positions.SPACES[kind.position.name]
    if given.dtype is not kind.dtype:
        message = f"{name} is a tensor of {given.dtype}, and its MatmulType says {kind.dtype}"
        core.halt("bad-dtype", message, "make the two agree, and the host's tiling too.")
    if space != declared and (name, space) != ("C", GM) and (name, space) != ("the bias", GM):
        message = f"{name} lies in {core.chip.spaces[space].name}, and its MatmulType says {kind.position.name}"
        core.halt("bad-parameter", message, "make the two agree, and the host's tiling too.")


def transposed(core: Core, product: Product, sites: dict[str, int]) -> None:
    """`sites` are the lines that set the operands. A 16-bit one may be stored plainly although its type allows more."""
    for name, asked, kind in (("A", product.a_transposed, product.a_type), ("B", product.b_transposed, product.b_type)):
        if asked != kind.is_trans and (asked or kind.dtype.size != 2):
            message = (
                f"{name} is {'' if asked else 'not '}transposed here, and its MatmulType has is_trans = {not asked}"
            )
            detail = (
                "Huawei's library forbids this. Only its debug build checks, and the device may compute wrong values."
            )
            # Huawei's own cube-only sample does this with half, and passes.
            goes_on = kind.dtype.size == 2 and core.trace.kind.name == "cube"
            hint, severity = "make the two agree, and the host's tiling too.", WARNING if goes_on else ERROR
            core.report("bad-parameter", message, hint, detail, site=sites[name], severity=severity)
            if not goes_on:
                raise Halt


def bias(core: Core, product: Product) -> None:
    sums, given = SUMS[product.a_type.dtype], product.bias_type.dtype
    if given is not sums and (given, sums) != (float16, float32):
        core.halt("bad-dtype", f"a Matmul of {product.a_type.dtype} takes no {given} bias", f"use {sums}.")
    if not product.tiling.is_bias:
        message = "set_bias is called, and the tiling has is_bias = 0"
        core.halt("bad-tiling", message, "call enable_bias(True) on the host, which leaves room for a bias.")


def ready(core: Core, product: Product) -> None:
    """Before the first tile."""
    if not (product.a and product.b):
        name = "b" if product.a else "a"
        core.halt("bad-parameter", f"this Matmul has no {name.upper()} yet", f"call set_tensor_{name} first.")
    if min(product.m, product.n, product.k) <= 0:
        message = f"this core's share is {product.m} x {product.n} x {product.k}"
        core.halt("bad-parameter", message, "a core past used_core_num has no share, and must skip the product.")
    if min(product.whole_m, product.whole_n, product.whole_ka, product.whole_kb) <= 0:
        core.halt("bad-tiling", "the whole matrices have no size", "call set_org_shape, on the host or here.")
    pair = SUMS[product.a_type.dtype], product.c_type.dtype
    if product.scale is None and all(
        mode > QuantModes.F322BF16 for mode, each in results.MODES.items() if pair in each
    ):
        message = f"turning sums of {pair[0]} into {pair[1]} takes a scale, and this Matmul has none"
        core.halt("bad-parameter", message, "call set_quant_scalar or set_quant_vector first.")


def operands_in_bounds(core: Core, product: Product) -> None:
    for name, operand, lines in zip("AB", product.operands(), (product.m, product.n)):
        if operand.nz or f"{name}1" in product.callbacks:
            continue
        if operand.pitch > LONGEST_ROW and not product.config.intrinsics_check:
            message = f"a row of {name} has {operand.pitch:,} elements, and one copy can step over {LONGEST_ROW:,}"
            core.halt("bad-tiling", message, "turn on intrinsics_check in the MatmulConfig.")
        rows, columns = (product.k, lines) if operand.k_down else (lines, product.k)
        _in_bounds(core, name, operand.tensor, rows, columns, operand.pitch)


def steps(product: Product) -> int:
    t = product.tiling
    return parts(product.m, t.base_m) * parts(product.n, t.base_n) * parts(product.k, t.base_k)


def within_limit(core: Core, product: Product, steps_so_far: int) -> None:
    """The other cores are taken to have as much work as this one."""
    cores = sum(each.kind is core.trace.kind for each in core.launch.cores)
    core.shared.runaway.foresee(core, steps_so_far * min(product.tiling.used_core_num or cores, cores) * _ROWS_PER_STEP)


def _in_bounds(core: Core, name: str, start: GlobalTensor, rows: int, columns: int, pitch: int) -> None:
    known = len(core.log.found)
    operands.in_gm(core, f"Matmul's {name}", start, 0, layouts.nd(rows, columns, pitch, start.dtype.size), False)
    for finding in list(core.log.found.values())[known:]:
        finding.hint = f"this core's part of it is {rows} x {columns}: {_TAIL}"


def inside_c(core: Core, product: Product, c: GlobalTensor) -> None:
    """If the array is just the matrix C, the share's place in it is known, and it must not cross an edge."""
    length, size = product.c_row(product.whole_kc or product.whole_n), c.dtype.size
    if (
        product.c_type.format == CubeFormat.NZ
        or c.array < 0
        or core.arrays[c.array].nbytes != product.whole_m * length * size
    ):
        return
    row, column = divmod(c.addr // size, length)
    for unit, left, share, effect in (
        ("column", length - column, product.n, "into the next row of C"),
        ("row", product.whole_m - row, product.m, "past the end of C"),
    ):
        if share > left > 0:
            message = f"this core has {plural(left, unit)} left and computes {share}, so it writes {effect}"
            detail = f"Its share starts at row {row}, column {column} of {product.whole_m} x {length}."
            _explains_the_rest(core, core.report("gm-out-of-bounds", message, _TAIL, detail, key=("C", core.site)))


def shares_apart(cube: Core, clients: tuple[int, int], earlier: range, later: range) -> None:
    """Two clients' messages, given by the rows that served them, which nothing has put in order."""

    def reads(rows: range) -> list[tuple[int, int]]:
        return [(span.array, span.start) for row in rows for span in cube.rows[row].srcs if span.space == GM]

    def writes(rows: range) -> dict[int, Span]:
        plain = (row for row in rows if cube.rows[row].op.kind == STORE and not cube.rows[row].args)
        return {row: span for row in plain if (span := cube.rows[row].dst)}

    def runs(rows: range) -> list[Interval]:
        return intervals.merge(run for span in writes(rows).values() if span.array == array for run in span.own_runs())

    if not (mine := writes(later)):
        return
    array = mine[first := min(mine)].array
    if not (both := intervals.repeated(runs(later) + runs(earlier))):
        return
    who = listing([cube.launch.core_name(each) for each in sorted(clients)])
    message = f"{who} both have Matmul write {cube.arrays[array].slices(both)}"
    hint = "a share of C starts at row * single_core_m * N + column * single_core_n, which follow from get_block_idx()."
    if reads(earlier) == reads(later):
        detail = "The operands are the same, so the work is only done twice."
        _explains_the_rest(cube, cube.report("duplicate-write", message, hint, detail, row=first, severity=WARNING))
    else:
        key = array, frozenset({cube.site})  # the same cause as a race between two cube cores there
        cube.report("core-race", message, hint, "Either product may be the one that stays.", row=first, key=key)


def _explains_the_rest(core: Core, cause: Finding) -> None:
    """A share that is too large, or is computed twice, also meets other accesses."""
    found, codes = core.log.found, ("gm-out-of-bounds", "core-race", "duplicate-write")

    def drop() -> None:
        for key, each in list(found.items()):
            mine = [site for site in (each.site, each.other and each.other.site) if site is cause.site]
            if cause.severity == WARNING and (len(mine) > 1 or not each.other):
                continue  # two writes may differ, and only the reads of a repeated write are harmless
            if each is not cause and each.code in codes and mine:
                del found[key]

    core.log.at_end[id(cause)] = drop
