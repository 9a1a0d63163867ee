"""The constraints on a `TCubeTiling`. The kernel side reports a broken one, and the host side keeps to them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ascendlab.language.adv.matmul.types import CubeFormat, MatmulType
from ascendlab.machine.hardware import BIAS, BLOCK, L0A, L0B, L0C, L1, Chip
from ascendlab.machine.intervals import round_up
from ascendlab.wording import tr


def parts(size: int, part: int) -> int:
    return -(-size // part)


class Side(NamedTuple):
    """The tiling of one operand. Its lines are the rows of A, or the columns of B."""

    base: int
    step: int
    step_k: int
    depth: int

    @staticmethod
    def both(tiling: Any) -> tuple["Side", "Side"]:
        t = tiling
        return Side(t.base_m, t.step_m, t.step_k_a, t.depth_a1), Side(t.base_n, t.step_n, t.step_k_b, t.depth_b1)

    def block_bytes(self, base_k: int, size: int) -> int:
        """In L1, whichever way round it is stored."""
        width = BLOCK // size
        return round_up(self.base, width) * round_up(base_k, width) * size


def l1_bytes(tiling: Any, size: int, bias_size: int) -> int:
    blocks = sum(side.depth * side.block_bytes(tiling.base_k, size) for side in Side.both(tiling))
    return blocks + tiling.is_bias * round_up(tiling.base_n, 32) * bias_size


def broken(tiling: Any, a: MatmulType, b: MatmulType, bias_size: int, mdl: bool, chip: Chip) -> tuple[str, str] | None:
    """The first fault, and the rule that it breaks."""
    return next(_faults(tiling, a, b, bias_size, mdl, chip), None)


def _faults(t: Any, a: MatmulType, b: MatmulType, bias_size: int, mdl: bool, chip: Chip) -> Iterator[tuple[str, str]]:
    def field(name: str) -> str:
        return tr("{name} is {value:,}", name=name, value=getattr(t, name))

    size, width = a.dtype.size, BLOCK // a.dtype.size
    sizes = "single_core_m single_core_n single_core_k base_m base_n base_k step_m step_n step_k_a step_k_b"
    for name in (*sizes.split(), "depth_a1", "depth_b1"):
        if getattr(t, name) <= 0:
            yield field(name), tr("it must be positive. Check that get_tiling did not return -1.")
    switches = {"is_bias": 0, "iterate_order": 0, "db_l0a": 1, "db_l0b": 1, "db_l0c": 1}
    for name, least in switches.items():
        if getattr(t, name) not in (least, least + 1):
            yield field(name), tr("it must be {least} or {most}.", least=least, most=least + 1)
    k_unit = width if size == 1 or (b.is_trans and not a.is_trans) else 16
    for name, unit in (("base_m", 16), ("base_n", 16), ("base_k", k_unit)):
        if getattr(t, name) % unit:
            yield field(name), tr("a base block is whole fractals, so it must be a multiple of {unit}.", unit=unit)
    for kind, lines, k in ((a, "m", "k_a"), (b, "n", "k_b")):
        for name, unit in (
            ((lines, 16), (k, width)) if (kind.format, kind.position.name) == (CubeFormat.NZ, "GM") else ()
        ):
            if getattr(t, name) % unit:
                yield field(name), tr("for an operand in NZ it must be a multiple of {unit}.", unit=unit)
    for space, formula, needed in (
        (L0A, f"base_m * base_k * {size} * db_l0a", t.base_m * t.base_k * size * t.db_l0a),
        (L0B, f"base_k * base_n * {size} * db_l0b", t.base_k * t.base_n * size * t.db_l0b),
        (L0C, "base_m * base_n * 4 * db_l0c", t.base_m * t.base_n * 4 * t.db_l0c),
        (BIAS, "base_n * 4", t.base_n * 4 * t.is_bias),
    ):
        if needed > (room := chip.spaces[space]).nbytes:
            yield (
                tr("{formula} is {needed:,} bytes", formula=formula, needed=needed),
                tr("that must fit in {memory}, which has {room:,}.", memory=room.name, room=room.nbytes),
            )
    loads = []
    for side, x, lines, across in zip(Side.both(t), "ab", "mn", (a.is_trans, not b.is_trans)):
        blocks, steps = side.step * side.step_k, f"step_{lines} * step_k_{x}"
        if side.depth not in (blocks, 2 * blocks):
            yield (
                field(f"depth_{x}1"),
                tr(
                    "it must be {blocks} or {twice}: once or twice {steps}.",
                    blocks=blocks, twice=2 * blocks, steps=steps,
                ),
            )  # fmt: skip
        loads.append(parts(t.single_core_k, t.base_k * side.step_k))
        if mdl and side.step > 1 and loads[-1] > 1:
            yield field(f"step_{lines}"), tr("with MDL it must be 1, unless step_k_{x} * base_k covers all of K.", x=x)
        if mdl and side.step > 1 and across and side.base % width:
            yield (
                field(f"base_{lines}"),
                tr("with several blocks in one copy it must be a multiple of {width}.", width=width),
            )
    if mdl and max(loads) % min(loads):
        yield (
            tr("A takes {of_a} copies along K, and B {of_b}", of_a=loads[0], of_b=loads[1]),
            tr("with MDL one number must divide the other."),
        )
    if (needed := l1_bytes(t, size, bias_size)) > (room := chip.spaces[L1]).nbytes:
        fault = tr(
            "depth_a1 = {t.depth_a1} and depth_b1 = {t.depth_b1} blocks take {needed:,} bytes", t=t, needed=needed
        )
        yield fault, tr("with any bias, they must fit in L1, which has {room:,}.", room=room.nbytes)
