"""The host functions of the library's transposes, with Huawei's numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ascendlab.language import catalog
from ascendlab.language.adv.host import TilingError, TmpSize, dimensions, is_half, up, whole
from ascendlab.language.adv.recipes import PLATFORM
from ascendlab.language.adv.tilings import declare
from ascendlab.language.enums import DataFormat, TransposeType
from ascendlab.language.params import Params
from ascendlab.machine.dtypes import DataType, as_dtype, bfloat16, float16, int16, uint16
from ascendlab.machine.hardware import BLOCK
from ascendlab.wording import later, tr

ConfusionTransposeTiling = declare("ConfusionTransposeTiling", " ".join(f"param{place}" for place in range(18)))
SWAP_TO_ND, SWAP_TO_NZ, SPLIT_TO_NZ, SPLIT_TO_ND, JOIN_TO_ND, JOIN_TO_NZ, PLAIN = KINDS = list(TransposeType)[1:8]
TRANS_DATA_TYPES = (float16, bfloat16, int16, uint16)


def _axes(shape: Sequence[int], type_size: int, kind: int) -> list[int]:
    is_half(type_size)
    if kind not in KINDS:
        raise TilingError(tr("These chips have the transpose types 1 to 7, and not {kind!r}.", kind=kind))
    axes = [
        whole(later("each axis"), each, 1) for each in dimensions("shape", shape, "h w" if kind == PLAIN else "b n s d")
    ]
    if kind == PLAIN and (axes[0] % 16 or axes[1] % 16):
        message = tr(
            "Both axes of a plain transpose must be multiples of 16, and are {height} and {width}.",
            height=axes[0], width=axes[1],
        )  # fmt: skip
        raise TilingError(message)
    return axes


@catalog.host(
    "(shape, type_size, transpose_type, max_value, min_value)",
    cpp="GetTransposeMaxMinTmpSize GetConfusionTransposeMaxMinTmpSize",
)
def transpose_tmp_size(shape: Sequence[int], type_size: int, transpose_type: int) -> TmpSize:
    """`shape` is (h, w) for `TRANSPOSE_ND2ND_ONLY`, and else (batches, heads, rows, columns of a head)."""
    axes, square = _axes(shape, type_size, transpose_type), 256 * type_size
    if transpose_type in (SWAP_TO_ND, SWAP_TO_NZ):
        return TmpSize(square, up(axes[2], 16) // 16 * square)
    return TmpSize(0, 0) if transpose_type == PLAIN else TmpSize(2 * square, 2 * square)


@catalog.host(
    "(shape, stack_bytes, type_size, ConfusionTransposeTiling& tiling)", cpp="GetConfusionTransposeOnlyTilingInfo"
)
@catalog.host(
    "(shape, stack_bytes, type_size, transpose_type, ConfusionTransposeTiling& tiling)",
    cpp="GetTransposeTilingInfo GetConfusionTransposeTilingInfo",
)
def transpose(shape: Sequence[int], stack_bytes: int, type_size: int, transpose_type: int = 7) -> Any:
    """Its numbered fields mean something else for each type."""
    return ConfusionTransposeTiling(*fields(shape, stack_bytes, type_size, transpose_type))


def fields(shape: Sequence[int], stack_bytes: int, type_size: int, kind: int) -> tuple[int, ...]:
    axes, block = _axes(shape, type_size, kind), BLOCK // type_size
    if kind == PLAIN:
        return block, *axes, axes[0] // 16, axes[0], axes[1] // block
    b, n, s, d = axes
    rows, head, h, blocks = up(s, 16), up(d, 16), up(n * d, 16), 16 // block
    if kind in (SWAP_TO_ND, SWAP_TO_NZ):
        room = whole("stack_bytes", stack_bytes, 256 * type_size) // type_size // 256 * 256
        passes, tail = divmod(16 * rows, room)
        return (
            block, b, n, head, rows, head // 16, room, room // 16, 16 * rows, passes, tail,
            rows * head, n * rows * head, n * head, 16 * n, room // 16 * passes * n * head,
        )  # fmt: skip
    split, joined = n * head * rows, h * rows
    if kind == SPLIT_TO_NZ:
        return (
            block, b, n, d, blocks, n * d, h // 16, rows // 16, h, rows, head // 16, head, head - d,
            16 * rows, n * head // 16, split, joined,
        )  # fmt: skip
    common = block, b, n, d, n * d, h // 16, rows // 16, head // 16
    if kind == SPLIT_TO_ND:
        pitches = 16 * rows, n * head // 16, rows * head, 16 * head, block * head
        return *common, head, head - d, *pitches, split, joined, blocks
    return *common, h, 16 * rows, 16 * h, block * h, split, joined, blocks


def arguments_of(values: tuple[int, ...], type_size: int, kind: int) -> tuple[tuple[int, ...], int]:
    """The shape, with its rows padded, and the bytes of scratch that give these fields, or else an empty shape."""
    if kind == PLAIN:
        shape, nbytes = values[1:3], 0
    elif kind in (SWAP_TO_ND, SWAP_TO_NZ):
        shape, nbytes = (*values[1:3], values[4], values[3]), values[6] * type_size
    else:
        shape, nbytes = (*values[1:3], 16 * values[7 if kind == SPLIT_TO_NZ else 6], values[3]), 512 * type_size
    try:
        wanted = fields(shape, nbytes, type_size, kind)
    except TilingError:
        return (), 0
    return shape if wanted == values[: len(wanted)] else (), nbytes


@dataclass
class TransDataConfig(Params):
    _aggregate = True
    src_format: DataFormat = DataFormat.ND
    dst_format: DataFormat = DataFormat.ND


def plain_shape(src_shape: Sequence[int], dst_shape: Sequence[int], config: TransDataConfig) -> tuple[list[int], bool]:
    """The NCDHW side of a conversion, and whether the other side is FRACTAL_Z_3D."""
    sides = {config.src_format: src_shape, config.dst_format: dst_shape}
    fractal = DataFormat.FRACTAL_Z_3D in sides
    other = DataFormat.FRACTAL_Z_3D if fractal else DataFormat.NDC1HWC0
    if set(sides) != {DataFormat.NCDHW, other}:
        raise TilingError(tr("One format must be NCDHW, and the other NDC1HWC0 or FRACTAL_Z_3D."))
    n, c, d, h, w = axes = dimensions(later("The NCDHW shape"), sides[DataFormat.NCDHW], "n c d h w")
    c1 = up(c, 16) // 16
    wanted = (d, c1, h, w, up(n, 16) // 16, 16, 16) if fractal else (n, d, c1, h, w, 16)
    given = dimensions(
        later("The {name} shape", name=other.name), sides[other], "d c1 h w n1 n0 c0" if fractal else "n d c1 h w c0"
    )
    if tuple(given) != wanted:
        message = tr(
            "NCDHW {axes} is {wanted} in {name}, and not {given}.",
            axes=tuple(axes), wanted=wanted, name=other.name, given=tuple(given),
        )  # fmt: skip
        raise TilingError(message)
    return axes, fractal


@catalog.host(
    f"({PLATFORM}, src_shape, dst_shape, dtype, config, max_value, min_value) -> bool", cpp="GetTransDataMaxMinTmpSize"
)
def trans_data_tmp_size(
    src_shape: Sequence[int], dst_shape: Sequence[int], dtype: DataType, config: TransDataConfig
) -> TmpSize:
    """The two sizes are the same."""
    if as_dtype(dtype) not in TRANS_DATA_TYPES:
        raise TilingError(tr("dtype must be a type of two bytes, not {dtype}.", dtype=dtype))
    (n, c, d, h, w), fractal = plain_shape(src_shape, dst_shape, config)
    channel, from_plain = d * up(h * w, 16), config.src_format == DataFormat.NCDHW
    padded = channel * up(c, 16) * (up(n, 16) if fractal else 1)
    if fractal:
        extra = max(c * channel, d * h * w * up(n, 16)) if from_plain else padded if n % 16 or c % 16 else 0
    else:
        extra = channel if from_plain else 256
    return TmpSize(2 * (padded + extra), 2 * (padded + extra))
