"""How hypot_grad and sscal deal a vector of floats to the cores. Both deal whole blocks of 8."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated

from ascendlab.language.structs import Tiling
from ascendlab.machine.dtypes import uint32, uint64
from ascendlab.tiling.base import TilingError, as_float32, up, whole
from ascendlab.wording import later, tr

SSCAL_SLOTS = 40
_HELD_BACK_BYTES = 16 * 1024
_BYTES_PER_ELEMENT = 48
"""Six queues of two buffers of floats."""


@dataclass
class HypotTiling(Tiling):
    """The first `former_num` cores take one block more than the `tail_num` others. "Remain" is the last tile."""

    c_name = "HypotTilingData"
    block_dim: Annotated[int, None]
    former_num: int
    tail_num: int
    former_length: Annotated[int, uint64]
    tail_length: int
    former_tile_length: int
    tail_tile_length: int
    former_tile_num: int
    tail_tile_num: int
    former_remain_tile_length: int
    tail_remain_tile_length: int


@dataclass
class SscalTiling(Tiling):
    """A table of where each core starts and how many elements it takes."""

    c_name = "SscalTilingData"
    n: int
    use_core_num: int
    start_offset: Annotated[list[int], uint32, SSCAL_SLOTS]
    cal_num: Annotated[list[int], uint32, SSCAL_SLOTS]
    alpha: float


def _tiles(share: int, ub_size: int) -> tuple[int, int, int]:
    """The tile length, the number of tiles and the last tile's length."""
    slices = whole(later("48 times a core's share"), _BYTES_PER_ELEMENT * share) // (ub_size - _HELD_BACK_BYTES) + 1
    tile = up(share // slices, 8)
    if not tile:
        message = tr("{ub_size:,} bytes of UB leave no room for a tile once 16 KiB are held back.", ub_size=ub_size)
        raise TilingError(message)
    tiles = -(-share // tile)
    return tile, tiles, share - (tiles - 1) * tile


def hypot_grad(total_length: int, core_num: int, ub_size: int) -> HypotTiling:
    """One core per 2,048 elements, as far as cores last. The length is rounded up to a whole block."""
    blocks = up(whole("total_length", total_length, 1), 8) // 8
    ub_size = whole("ub_size", ub_size, _HELD_BACK_BYTES + 1)
    cores = min(whole("core_num", core_num, 1), -(-blocks // 256))
    each, formers = divmod(blocks, cores)
    former_length, tail_length = 8 * (each + bool(formers)), 8 * each
    former, tail = _tiles(former_length, ub_size), _tiles(tail_length, ub_size)
    tiles = (value for pair in zip(former, tail) for value in pair)
    return HypotTiling(cores, formers, cores - formers, former_length, tail_length, *tiles)


def sscal(n: int, core_num: int, alpha: float) -> SscalTiling:
    """Earlier cores take the spare blocks, and the last core in use takes the elements left over."""
    n, cores = whole("n", n), max(whole("core_num", core_num), 1)
    if cores > SSCAL_SLOTS:
        message = tr(
            "sscal's table has {slots} slots, so it cannot describe {cores:,} cores.", slots=SSCAL_SLOTS, cores=cores
        )
        raise TilingError(message)
    blocks, left_over = divmod(n, 8)
    used = max(1, min(blocks, cores))
    counts = [8 * (blocks // used + (core < blocks % used)) for core in range(used)]
    counts[-1] += left_over
    idle = [0] * (cores - used)
    return SscalTiling(n, used, [0, *accumulate(counts[:-1]), *idle], counts + idle, as_float32(alpha))
