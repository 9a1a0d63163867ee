"""The formats of a convolution's volumes, which keep 16 channels of a pixel in one block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

from ascendlab.language import catalog
from ascendlab.language.adv import transpose_tiling as host
from ascendlab.language.adv.checked import Checked
from ascendlab.language.adv.host import TilingError
from ascendlab.language.adv.recipes import TEMP
from ascendlab.language.adv.transpose_tiling import TransDataConfig
from ascendlab.language.adv.transposes import Views, rows_of, turn
from ascendlab.language.basic.copies import data_copy
from ascendlab.language.basic.picking import check_params
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.enums import DataFormat
from ascendlab.language.params import DataCopyParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import bfloat16, int16
from ascendlab.machine.intervals import round_up
from ascendlab.wording import later

Local = LocalTensor


@dataclass
class TransDataParams:
    """The shapes of both sides, without the padding of H × W."""

    src_layout: Sequence[int]
    dst_layout: Sequence[int]


_TRANS_DATA = "<config, T, U, V>(dst, src, {}const TransDataParams<U,V>& params)"


@catalog.library(_TRANS_DATA.format(""), _TRANS_DATA.format(f"{TEMP}, "))
def trans_data(
    dst: LocalTensor, src: LocalTensor, params: TransDataParams, config: TransDataConfig,
    temp_buffer: LocalTensor | None = None,
) -> None:  # fmt: skip
    """Change NCDHW to NDC1HWC0 or FRACTAL_Z_3D, or back, for types of two bytes. In NCDHW each H × W is padded to whole
    blocks. The other formats pad C, and the fractal one N too, with zeros."""
    with Checked("adv.trans_data", temp_buffer, dst) as call:
        check_params(call.core, call.name, params, TransDataParams)
        check_params(call.core, call.name, config, TransDataConfig)
        call.types(host.TRANS_DATA_TYPES, dst, src)
        try:
            shape, fractal = host.plain_shape(params.src_layout, params.dst_layout, config)
        except TilingError as error:
            return call.require(False, later("the shapes and formats of {call} do not agree"), str(error))
        n, c, d, h, w = shape
        from_plain = config.src_format == DataFormat.NCDHW
        plain, packed = n * c * d * round_up(h * w, 16), prod(params.dst_layout if from_plain else params.src_layout)
        written, read = (packed, plain) if from_plain else (plain, packed)
        nbytes = host.trans_data_tmp_size(params.src_layout, params.dst_layout, src.dtype, config).min_value
        work = call.begin([(dst, written)], [(src, read)], nbytes // 4)
        if written:
            movable = int16 if src.dtype is bfloat16 else src.dtype
            dst, src, work = (each.reinterpret_cast(movable) for each in (dst, src, work))
            if fractal and from_plain and n % 16:
                duplicate(dst, 0, written)
            (_pack if from_plain else _unpack)(dst, src, work, _Volumes(n, c, d, h * w, fractal))


class _Volumes(NamedTuple):
    """A pass takes 16 channels of one volume. In the scratch each of their pixels is a block."""

    n: int
    c: int
    d: int
    pixels: int
    fractal: bool

    @property
    def channel(self) -> int:
        """The elements of one channel in NCDHW."""
        return self.d * round_up(self.pixels, 16)

    @property
    def gap(self) -> int:
        """The blocks between two pixels in the packed format."""
        return round_up(self.n, 16) - 1 if self.fractal else 0

    def passes(self, plain: Local, packed: Local, work: Local) -> Iterator[tuple[Views, list[tuple[Local, Local]]]]:
        """Each pass's channels, and where each of its images starts in the packed format and in the scratch."""
        strips, image = round_up(self.c, 16) // 16, 16 * self.pixels * (self.gap + 1)
        for batch, strip in product(range(self.n), range(strips)):
            first = 16 * batch if self.fractal else batch * self.d * strips * image
            yield (
                rows_of(
                    plain[(batch * self.c + 16 * strip) * self.channel], self.channel, min(16, self.c - 16 * strip)
                ),
                [
                    (packed[first + (at * strips + strip) * image], work[16 * at * self.channel // self.d])
                    for at in range(self.d)
                ],
            )


def _pack(dst: Local, src: Local, work: Local, v: _Volumes) -> None:
    zeros = work[16 * v.channel]
    if v.c % 16:
        duplicate(zeros, 0, min(v.channel, 256))
    for channels, images in v.passes(src, dst, work):
        for plain, pixels, squares in _squares(channels, zeros, work, v.channel):
            turn(pixels, plain, squares, 256, 16)
        for packed, image in images:
            data_copy(packed, image, DataCopyParams(v.pixels, 1, 0, v.gap))


def _unpack(dst: Local, src: Local, work: Local, v: _Volumes) -> None:
    if v.fractal and v.pixels % 16:  # the library pads with zeros from this format only
        duplicate(work, 0, 16 * v.channel)
    for channels, images in v.passes(dst, src, work):
        for packed, image in images:
            data_copy(image, packed, DataCopyParams(v.pixels, 1, v.gap, 0))
        for plain, pixels, squares in _squares(channels, work[16 * v.channel], work, v.channel):
            turn(plain, pixels, squares, 16, 256)


def _squares(channels: Views, spare: Local, work: Local, length: int) -> Iterator[tuple[Views, Views, int]]:
    """The rows on both sides of each transpose, and its repeats. `spare` has 16 blocks, for any missing channels."""
    most = length if len(channels) == 16 else 256
    for done in range(0, length, most):
        plain = [*(each[done] for each in channels), *[spare] * (16 - len(channels))]
        yield plain, rows_of(work[16 * done], 16), min(most, length - done) // 16
