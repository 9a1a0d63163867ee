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
from ascendlab.wording import either, later, listing, plural, tr

ROLES = {
    "A": ("ND NZ VECTOR", (GM, UB, L1)), "B": ("ND NZ", (GM, UB, L1)),
    "C": ("ND NZ ND_ALIGN", (GM, UB, L0C)), "the bias": ("ND NZ ND_ALIGN", (GM, UB, L0C)),
}  # fmt: skip
"""The formats and memories of each operand. With no type of its own, the bias has C's."""
_SHOWN = {"the bias": later("the bias")}
_AGREE = later("make the two agree, and the host's tiling too.")
_ROWS_PER_STEP = 8
_TAIL = later("give a core at the edge its smaller share with set_tail, and check its offset.")


def matmul_type(core: Core, name: str, kind: Any) -> MatmulType:
    shown = _SHOWN.get(name, name)
    if not isinstance(kind, MatmulType):
        message = tr("Matmul needs a MatmulType for {name}, not {kind}", name=shown, kind=kind_of(kind))
        core.halt("bad-parameter", message, tr("make one."))
    if kind.dtype is int4:
        raise NotModelledError(tr("A Matmul of int4 is not modelled: use half, bfloat16, float or int8."))
    (formats, spaces), space = ROLES[name], positions.SPACES.get(kind.position.name)
    if kind.format.name not in formats.split() or space not in spaces or (space == L1 and kind.format.name != "NZ"):
        message = tr(
            "A Matmul with {name} as {format} at {position} is not modelled.",
            name=shown, format=kind.format.name, position=kind.position.name,
        )  # fmt: skip
        raise NotModelledError(message)
    return kind


def types(core: Core, a: MatmulType, b: MatmulType, c: MatmulType) -> None:
    if a.dtype is not b.dtype or a.dtype not in SUMS:
        hint = tr("give both the same type, out of {names}.", names=listing([each.name for each in SUMS]))
        core.halt("bad-dtype", tr("Matmul cannot multiply {a} by {b}", a=a.dtype, b=b.dtype), hint)
    made = dict.fromkeys(to for pairs in results.MODES.values() for sums, to in pairs if sums is SUMS[a.dtype])
    if c.dtype not in made:
        hint = tr("C can be {names}.", names=either([each.name for each in made]))
        core.halt("bad-dtype", tr("a Matmul of {a} cannot give {c}", a=a.dtype, c=c.dtype), hint)


def tensor(core: Core, name: str, given: Any, kind: MatmulType) -> None:
    """An operand must be what its `MatmulType` says. C may go to GM whatever that says."""
    shown = _SHOWN.get(name, name)
    whose = tr("Matmul's bias") if name == "the bias" else tr("Matmul's {name}", name=name)
    space, declared = routes.space_of(core, whose, given), positions.SPACES[kind.position.name]
    if given.dtype is not kind.dtype:
        message = tr(
            "{name} is a tensor of {dtype}, and its MatmulType says {declared}",
            name=shown, dtype=given.dtype, declared=kind.dtype,
        )  # fmt: skip
        core.halt("bad-dtype", message, _AGREE)
    if space != declared and (name, space) != ("C", GM) and (name, space) != ("the bias", GM):
        message = tr(
            "{name} lies in {memory}, and its MatmulType says {position}",
            name=shown, memory=core.chip.spaces[space].name, position=kind.position.name,
        )  # fmt: skip
        core.halt("bad-parameter", message, _AGREE)


def transposed(core: Core, product: Product, sites: dict[str, int]) -> None:
    """`sites` are the lines that set the operands. A 16-bit one may be stored plainly although its type allows more."""
    for name, asked, kind in (("A", product.a_transposed, product.a_type), ("B", product.b_transposed, product.b_type)):
        if asked != kind.is_trans and (asked or kind.dtype.size != 2):
            if asked:
                message = tr("{name} is transposed here, and its MatmulType has is_trans = False", name=name)
            else:
                message = tr("{name} is not transposed here, and its MatmulType has is_trans = True", name=name)
            detail = tr(
                "Huawei's library forbids this. Only its debug build checks, and the device may compute wrong values."
            )
            # Huawei's own cube-only sample does this with half, and passes.
            goes_on = kind.dtype.size == 2 and core.trace.kind.name == "cube"
            severity = WARNING if goes_on else ERROR
            core.report("bad-parameter", message, _AGREE, detail, site=sites[name], severity=severity)
            if not goes_on:
                raise Halt


def bias(core: Core, product: Product) -> None:
    sums, given = SUMS[product.a_type.dtype], product.bias_type.dtype
    if given is not sums and (given, sums) != (float16, float32):
        message = tr("a Matmul of {dtype} takes no {given} bias", dtype=product.a_type.dtype, given=given)
        core.halt("bad-dtype", message, tr("use {sums}.", sums=sums))
    if not product.tiling.is_bias:
        message = tr("set_bias is called, and the tiling has is_bias = 0")
        core.halt("bad-tiling", message, tr("call enable_bias(True) on the host, which leaves room for a bias."))


def ready(core: Core, product: Product) -> None:
    """Before the first tile."""
    if not (product.a and product.b):
        name = "b" if product.a else "a"
        message = tr("this Matmul has no {operand} yet", operand=name.upper())
        core.halt("bad-parameter", message, tr("call set_tensor_{name} first.", name=name))
    if min(product.m, product.n, product.k) <= 0:
        message = tr("this core's share is {m} x {n} x {k}", m=product.m, n=product.n, k=product.k)
        core.halt("bad-parameter", message, tr("a core past used_core_num has no share, and must skip the product."))
    if min(product.whole_m, product.whole_n, product.whole_ka, product.whole_kb) <= 0:
        core.halt("bad-tiling", tr("the whole matrices have no size"), tr("call set_org_shape, on the host or here."))
    pair = SUMS[product.a_type.dtype], product.c_type.dtype
    if product.scale is None and all(
        mode > QuantModes.F322BF16 for mode, each in results.MODES.items() if pair in each
    ):
        message = tr(
            "turning sums of {sums} into {dtype} takes a scale, and this Matmul has none", sums=pair[0], dtype=pair[1]
        )
        core.halt("bad-parameter", message, tr("call set_quant_scalar or set_quant_vector first."))


def operands_in_bounds(core: Core, product: Product) -> None:
    for name, operand, lines in zip("AB", product.operands(), (product.m, product.n)):
        if operand.nz or f"{name}1" in product.callbacks:
            continue
        if operand.pitch > LONGEST_ROW and not product.config.intrinsics_check:
            message = tr(
                "a row of {name} has {pitch:,} elements, and one copy can step over {most:,}",
                name=name, pitch=operand.pitch, most=LONGEST_ROW,
            )  # fmt: skip
            core.halt("bad-tiling", message, tr("turn on intrinsics_check in the MatmulConfig."))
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
    whose = tr("Matmul's {name}", name=name)
    operands.in_gm(core, whose, start, 0, layouts.nd(rows, columns, pitch, start.dtype.size), False)
    for finding in list(core.log.found.values())[known:]:
        finding.hint = tr(
            "this core's part of it is {rows} x {columns}: {tail}", rows=rows, columns=columns, tail=_TAIL
        )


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
    for left, share, is_across in ((length - column, product.n, True), (product.whole_m - row, product.m, False)):
        if share > left > 0:
            if is_across:
                message = tr(
                    "this core has {columns} left and computes {share}, so it writes into the next row of C",
                    columns=plural(left, "column"),
                    share=share,
                )
            else:
                message = tr(
                    "this core has {rows} left and computes {share}, so it writes past the end of C",
                    rows=plural(left, "row"),
                    share=share,
                )
            detail = tr(
                "Its share starts at row {row}, column {column} of {whole_m} x {length}.",
                row=row, column=column, whole_m=product.whole_m, length=length,
            )  # fmt: skip
            _explains_the_rest(core, core.report("gm-out-of-bounds", message, _TAIL, detail, key=("C", core.site)))


def shares_apart(cube: Core, clients: tuple[int, int], older: range, newer: range) -> None:
    """Two clients' messages, given by the rows that served them, which nothing has put in order."""

    def reads(rows: range) -> list[tuple[int, int]]:
        return [(span.array, span.start) for row in rows for span in cube.rows[row].srcs if span.space == GM]

    def writes(rows: range) -> dict[int, Span]:
        plain = (row for row in rows if cube.rows[row].op.kind == STORE and not cube.rows[row].args)
        return {row: span for row in plain if (span := cube.rows[row].dst)}

    def runs(rows: range) -> list[Interval]:
        return intervals.merge(run for span in writes(rows).values() if span.array == array for run in span.own_runs())

    if not (mine := writes(newer)):
        return
    array = mine[first := min(mine)].array
    if not (both := intervals.repeated(runs(newer) + runs(older))):
        return
    who = listing([cube.launch.core_name(each) for each in sorted(clients)])
    message = tr("{who} both have Matmul write {slices}", who=who, slices=cube.arrays[array].slices(both))
    hint = tr(
        "a share of C starts at row * single_core_m * N + column * single_core_n, which follow from get_block_idx()."
    )
    if reads(older) == reads(newer):
        detail = tr("The operands are the same, so the work is only done twice.")
        _explains_the_rest(cube, cube.report("duplicate-write", message, hint, detail, row=first, severity=WARNING))
    else:
        key = array, frozenset({cube.site})  # the same cause as a race between two cube cores there
        cube.report("core-race", message, hint, tr("Either product may be the one that stays."), row=first, key=key)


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
