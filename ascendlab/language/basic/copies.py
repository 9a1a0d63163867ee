"""Copies to and from GM, and within UB."""

from typing import Any

import numpy as np

from ascendlab.language import atomics, catalog, numbers, operands
from ascendlab.language.basic import slices
from ascendlab.language.cube import copies as cube_copies
from ascendlab.language.cube import results, routes
from ascendlab.language.cube.params import DataCopyCO12DstParams, Nd2NzParams, Nz2NdParamsFull
from ascendlab.language.decoding import decoded_once
from ascendlab.language.enums import TPosition
from ascendlab.language.params import DataCopyExtParams, DataCopyPadExtParams, DataCopyPadParams, DataCopyParams
from ascendlab.language.tensors import GlobalTensor, LocalTensor
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, DataType, as_dtype
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import BLOCK, GM, L1, MTE2, UB, V
from ascendlab.machine.intervals import kind_of, round_up
from ascendlab.machine.isa import LOAD, STORE, VECTOR, Instruction, Op
from ascendlab.machine.patterns import Rows
from ascendlab.wording import Text, later, ntr, tr

_CHANGES_LAYOUT: dict[type, Any] = {
    Nd2NzParams: cube_copies.nd_to_nz, Nz2NdParamsFull: cube_copies.nz_to_nd, DataCopyCO12DstParams: results.copy_out,
}  # fmt: skip
_ROUTES = {
    "data_copy": {(GM, UB), (UB, GM), (UB, UB), (GM, L1), (L1, GM)}, "data_copy_pad": {(GM, UB), (UB, GM)},
}  # fmt: skip


def same_marks(values: list[Array], marks: list[Array], *_: Any) -> Array:
    return marks[0].copy()


_LOADS = {name: Op(name, LOAD, execute.load) for name in ("data_copy", "data_copy_pad")}
_STORES = {name: Op(name, STORE, execute.store) for name in ("data_copy", "data_copy_pad")}
_WITHIN_UB = Op("data_copy", VECTOR, execute.calculate, np.copy, same_marks)
_OTHER_END: dict[type, type] = {LocalTensor: GlobalTensor, GlobalTensor: LocalTensor}
_IN, _OUT, _WITHIN = "Local_<T> dst, Global_<T> src", "Global_<T> dst, Local_<T> src", "Local_<T> dst, Local_<T> src"


@catalog.copies(
    *(f"<T>({ends}, {size})" for ends in (_IN, _OUT, _WITHIN) for size in ("count", "repeat_params")),
    f"<T>({_IN}, intri_params)",
    f"<T>({_OUT}, const Nz2NdParamsFull& intri_params)",
    *(
        f"<T, U>({dst}_<T> dst, Local_<U> src, const DataCopyCO12DstParams& intri_params)"
        for dst in ("Global", "Local")
    ),
    "<T, U>(Local_<T> dst, Local_<U> src, repeat_params)",
)
def data_copy(
    dst: LocalTensor | GlobalTensor, src: LocalTensor | GlobalTensor, count: int | DataCopyParams | None = None,
    *others: Any, repeat_params: DataCopyParams | None = None, intri_params: Nd2NzParams | None = None,
    slice_list1: Any = None, slice_list2: Any = None, dim_value: int = 1,
) -> None:  # fmt: skip
    """Copy `count` elements, rounded **down** to whole 32-byte blocks; or rows of blocks, as `DataCopyParams` says;
    or a slice, given lists of `SliceInfo` for the destination and the source, and the number of dimensions;
    or a matrix into fractals with `Nd2NzParams`, and out of them with `Nz2NdParamsFull` or `DataCopyCO12DstParams`.
    """
    core = enter()
    if type(count) is not int and type(layout := intri_params or repeat_params or count) in _CHANGES_LAYOUT:
        return _CHANGES_LAYOUT[type(layout)](core, dst, src, layout)
    if _OTHER_END.get(type(dst)) is not type(src) or dst.dtype is not src.dtype:
        if (
            _is_local(dst)
            and _is_local(src)
            and {routes.space_of(core, "data_copy", each) for each in (dst, src)} != {UB}
        ):
            return cube_copies.between_locals(core, dst, src, repeat_params or count)
        dst, src = _check_ends(core, "data_copy", dst, src)
    if type(count) is not int or count < 0 or others:
        params = repeat_params or count
        if isinstance(params or slice_list1, list | tuple):
            given = (params, *others) if params else ()
            return _copy_slice(core, dst, src, *given[:3], *(slice_list1, slice_list2, dim_value)[len(given) :])
        if others:
            raise NotModelledError(tr("The enhanced form of data_copy is not modelled."))
        if isinstance(params, DataCopyParams):
            return _copy_blocks(core, dst, src, params)
        count = numbers.count_of(core, count, "data_copy")
    nbytes = count * dst.dtype.bitwidth // 8
    if nbytes % BLOCK:
        nbytes = _round_down(core, dst, src, count)
    if not nbytes:
        operands.note_empty(core, "data_copy", dst)
    _issue(core, "data_copy", dst, src, nbytes, nbytes)


def _is_local(tensor: Any) -> bool:
    return type(tensor) is LocalTensor


def _check_ends(core: Core, name: str, dst: Any, src: Any) -> tuple[Any, Any]:
    for end in (dst, src):
        if type(end) not in _OTHER_END:
            hint = tr("wrap an array argument in a GlobalTensor with set_global_buffer; UB tensors come from a queue.")
            core.halt(
                "bad-parameter",
                tr("{name} copies between tensors, and is given {kind}", name=name, kind=kind_of(end)),
                hint,
            )
        if type(end) is GlobalTensor and end.array < 0:
            operands.in_gm(core, name, end, 0, None, False)
    if type(dst) is GlobalTensor and type(src) is GlobalTensor:
        core.halt(
            "bad-parameter",
            tr("{name} cannot copy from GM to GM", name=name),
            tr("load into a LocalTensor, then store from it."),
        )
    if dst.dtype is not src.dtype:
        routes.pipe_for(core, name, dst, src, _ROUTES[name])
        core.report(
            "bad-dtype",
            tr("{name} is asked to copy {dtype} into {dst_dtype}", name=name, dtype=src.dtype, dst_dtype=dst.dtype),
            tr("a copy never converts: copy with one type, and use asc.cast in UB."),
        )
        if _is_local(src):
            operands.suppress_undefined(core, src)
            return dst, src.reinterpret_cast(dst.dtype)
        return dst.reinterpret_cast(src.dtype), src
    return dst, src


def _round_down(core: Core, dst: Any, src: Any, count: int) -> int:
    size = dst.dtype.size
    nbytes = count * dst.dtype.bitwidth // 8
    kept = nbytes // BLOCK * BLOCK
    far = src if _is_local(dst) else dst
    copied, hint = dst.dtype.amount(kept // size), tr("data_copy_pad copies an exact number of bytes.")
    if _is_local(far):
        lost, hint = count - kept // size, tr("round the count up to a whole block.")
        detail = tr(
            "The device would copy {copied} and drop the last {lost}, without a word.", copied=copied, lost=lost
        )
    else:
        dropped = core.arrays[far.array].slices([(far.addr + kept, far.addr + nbytes)])
        detail = tr(
            "The device would copy {copied} and leave {dropped} unwritten, without a word.",
            copied=copied,
            dropped=dropped,
        )
        if _is_local(dst):
            detail = tr(
                "The device would copy {copied} and leave {dropped} unread, without a word.",
                copied=copied,
                dropped=dropped,
            )
    message = ntr(
        "data_copy moves whole 32-byte blocks, and {amount} is {nbytes:,} bytes",
        "data_copy moves whole 32-byte blocks, and {amount} are {nbytes:,} bytes",
        count, amount=dst.dtype.amount(count), nbytes=nbytes,
    )  # fmt: skip
    core.report("partial-block", message, hint, detail)
    if _is_local(dst):
        operands.suppress_undefined(core, dst, V if _is_local(src) else MTE2, dst.addr + kept, dst.addr + nbytes)
    return kept


def _issue(
    core: Core, name: str, dst: Any, src: Any, dst_bytes: int, src_bytes: int,
    dst_rows: Rows | None = None, src_rows: Rows | None = None, args: tuple[Any, ...] = (),
) -> None:  # fmt: skip
    if type(dst) is GlobalTensor:
        source = operands.local(core, name, src, src_bytes // src.dtype.size, src_rows)
        target = operands.in_gm(core, name, dst, dst_bytes, dst_rows, True)
        op, args = _STORES[name], atomics.mode(core, dst.dtype) if core.registers.atomic else ()
    elif type(src) is GlobalTensor:
        target = operands.local(core, name, dst, dst_bytes // dst.dtype.size, dst_rows)
        source = operands.in_gm(core, name, src, src_bytes, src_rows, False)
        op = _LOADS[name]
    else:
        target = operands.local(core, name, dst, dst_bytes // dst.dtype.size, dst_rows)
        source = operands.local(core, name, src, src_bytes // src.dtype.size, src_rows)
        op = _WITHIN_UB
        if target.overlaps(source) and target.runs() != source.runs():
            detail = tr("What the device does then is not documented.")
            message = tr("the source and destination of this data_copy overlap")
            core.report("overlap", message, tr("copy through another buffer."), detail, severity=WARNING)
    if (route := (source.space, target.space)) not in _ROUTES[name]:
        routes.pipe_for(core, name, dst, src, _ROUTES[name])
    core.issue(Instruction(op, core.routes[route], core.site, target, (source,), args))


def _rows(number: int, length: int, pitch: int, dtype: DataType) -> Rows | None:
    return Rows(number, length, pitch, dtype.size) if number > 1 else None


def _copy_slice(core: Core, dst: Any, src: Any, *description: Any) -> None:
    if type(dst) is type(src):
        core.halt("bad-parameter", tr("a slice is copied between GM and UB"), tr("within UB, use DataCopyParams."))
    ends, size = slices.both_ends(core, dst, src, *description), dst.dtype.size
    nbytes = ends[0].length * size
    dst_rows, src_rows = (_rows(each.pieces, nbytes, each.pitch * size, dst.dtype) for each in ends)
    for to, start in zip(*(each.row_starts for each in ends)):
        _issue(core, "data_copy", dst[to], src[start], nbytes, nbytes, dst_rows, src_rows)


def _copy_blocks(core: Core, dst: Any, src: Any, params: DataCopyParams) -> None:
    number = numbers.field(core, params.block_count, "block_count", 4095)
    length, src_gap, dst_gap = (
        numbers.field(core, getattr(params, name), name, 65535) * BLOCK
        for name in ("block_len", "src_stride", "dst_stride")
    )
    if _is_local(dst) and (number, length) != (params.block_count, params.block_len * BLOCK):
        operands.suppress_undefined(core, dst, V if _is_local(src) else MTE2)
    if number and length:
        dst_rows, src_rows = (_rows(number, length, length + gap, dst.dtype) for gap in (dst_gap, src_gap))
        _issue(core, "data_copy", dst, src, length, length, dst_rows, src_rows)
    else:
        operands.note_empty(core, "data_copy", dst)


@catalog.copies(
    f"<T>({_IN}, data_copy_params, const DataCopyPadExtParams<T>& pad_params)",
    f"<T>({_IN}, const DataCopyParams& data_copy_params, const DataCopyPadParams& pad_params)",
    f"<T>({_OUT}, data_copy_params)",
    f"<T>({_OUT}, const DataCopyParams& data_copy_params)",
)
def data_copy_pad(
    dst: LocalTensor | GlobalTensor,
    src: LocalTensor | GlobalTensor,
    data_copy_params: DataCopyExtParams | DataCopyParams,
    pad_params: DataCopyPadExtParams | DataCopyPadParams | None = None,
) -> None:
    """Copy rows of an exact number of bytes, with `DataCopyExtParams`. A load also takes `DataCopyPadExtParams`.

    In UB each row starts a new block, and a load fills out its last one.
    """
    core = enter()
    if _OTHER_END.get(type(dst)) is not type(src) or dst.dtype is not src.dtype:
        dst, src = _check_ends(core, "data_copy_pad", dst, src)
        if _is_local(dst) and _is_local(src):
            core.halt(
                "bad-parameter", tr("data_copy_pad goes between GM and UB"), tr("within UB, use data_copy or copy.")
            )
    if shape := _exact_shape(dst if type(dst) is LocalTensor else None, dst.dtype, data_copy_params, pad_params):
        _issue(core, "data_copy_pad", dst, src, *shape)
    else:
        operands.note_empty(core, "data_copy_pad", dst)


@decoded_once
def _exact_shape(loaded: LocalTensor | None, dtype: DataType, params: Any, pad_params: Any) -> tuple[Any, ...]:
    """The bytes and rows of both ends, and any padding. `loaded` is the destination, if that is in UB."""
    core = enter()
    hint: Text
    if isinstance(params, DataCopyExtParams):
        longest, widest_gap, hint = 2**21 - 1, 2**32 - 1, ""
    elif isinstance(params, DataCopyParams):
        longest, widest_gap, hint = 65535, 65535, later("DataCopyExtParams has wider fields.")
    else:
        hint = tr("for n elements, pass asc.DataCopyExtParams(1, n * dtype.sizeof(), 0, 0, 0).")
        core.halt("bad-parameter", tr("data_copy_pad takes DataCopyExtParams, not {kind}", kind=kind_of(params)), hint)
    number = numbers.field(core, params.block_count, "block_count", 4095)
    length = numbers.field(core, params.block_len, "block_len", longest, hint)
    src_gap = numbers.field(core, params.src_stride, "src_stride", widest_gap, hint)
    dst_gap = numbers.field(core, params.dst_stride, "dst_stride", widest_gap, hint)
    if length % dtype.size:
        message = tr(
            "block_len is {length:,} bytes, which is not a whole number of {dtype} elements", length=length, dtype=dtype
        )
        core.report(
            "bad-parameter", message, tr("block_len counts bytes: multiply the elements by {size}.", size=dtype.size)
        )
        length -= length % dtype.size
    if loaded and (number, length) != (params.block_count, params.block_len):
        operands.suppress_undefined(core, loaded, MTE2)
    left, right, filler = _padding(core, pad_params, dtype) if loaded else (0, 0, None)
    if not loaded and pad_params is not None:
        core.report(
            "bad-parameter", tr("data_copy_pad takes no padding on the way to GM"), tr("leave out the last argument.")
        )
    if not number or not length:
        return ()
    width = round_up(length + (left + right) * dtype.size, BLOCK)  # of a row in UB, where gaps count blocks
    if loaded:
        rows = _rows(number, width, width + dst_gap * BLOCK, dtype), _rows(number, length, length + src_gap, dtype)
        return width, length, *rows, (left, filler) if width > length else ()
    rows = _rows(number, length, length + dst_gap, dtype), _rows(number, length, width + src_gap * BLOCK, dtype)
    return length, length, *rows


def _padding(core: Core, params: Any, dtype: DataType) -> tuple[int, int, Any]:
    """Elements of padding on each side, and what fills them and the rest of the last block."""
    if not isinstance(params, (DataCopyPadExtParams, DataCopyPadParams)):
        hint = tr("add asc.DataCopyPadExtParams(dtype) as the last argument, if you want no padding.")
        core.report("bad-parameter", tr("data_copy_pad needs padding parameters on the way into UB"), hint)
        return 0, 0, execute.FIRST_ELEMENT
    if isinstance(params, DataCopyPadExtParams) and as_dtype(params.dtype) is not dtype:
        core.report(
            "bad-dtype",
            tr("the padding is {params_dtype} and the tensor {dtype}", params_dtype=params.dtype, dtype=dtype),
            tr("give it the tensor's type."),
        )
    most = BLOCK // dtype.size
    left = numbers.whole(core, params.left_padding, later("the padding"))
    right = numbers.whole(core, params.right_padding, later("the padding"))
    if not (0 <= left <= most and 0 <= right <= most):
        core.report(
            "bad-parameter",
            tr(
                "the padding is {left:,} and {right:,} elements, and each side may be at most 32 bytes ({amount})",
                left=left,
                right=right,
                amount=dtype.amount(most),
            ),
            tr("pad only to the end of the block; for more, fill the buffer with duplicate first."),
        )
        left, right = min(max(left, 0), 255), min(max(right, 0), 255)
    if params.padding_value and (dtype.size == 8 or isinstance(params, DataCopyPadParams)):
        message = (
            tr("padding_value must be 0 for {dtype}", dtype=dtype)
            if dtype.size == 8
            else tr("padding_value must be 0 in DataCopyPadParams")
        )
        core.report("bad-parameter", message, tr("use DataCopyPadExtParams on a narrower type."))
    value = core.registers.pad_value
    core.one_offs += bool(params.is_pad or left or right)  # the padding register is not one of the vector modes
    if params.is_pad:
        if value is not None:  # it lands in the register that set_pad_value writes
            core.registers.pad_value = params.padding_value
        value = params.padding_value
    if not left and not right:
        return 0, 0, execute.FIRST_ELEMENT
    return left, right, None if value is None else numbers.scalar(core, value, dtype, later("the padding"))


@catalog.copies("<T, pos>(T padding_value)")
def set_pad_value(padding_value: float, pos: TPosition = TPosition.MAX) -> None:
    """The padding of later `data_copy_pad` loads whose `is_pad` is False."""
    enter().registers.pad_value = padding_value
