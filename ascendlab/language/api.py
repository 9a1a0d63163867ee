"""Every public name of the kernel language. `ascendlab` exports them all."""

from ascendlab.language import adv
from ascendlab.language.casts import cast, scalar_cast, set_deq_scale
from ascendlab.language.copies import (
    data_copy,
    data_copy_pad,
    set_atomic_add,
    set_atomic_max,
    set_atomic_min,
    set_atomic_none,
    set_atomic_type,
    set_pad_value,
)
from ascendlab.language.enums import (
    CMPMODE,
    CacheLine,
    CacheMode,
    CacheRwMode,
    DataFormat,
    DcciDst,
    HardEvent,
    Hardware,
    MaskMode,
    MemDsbT,
    PipeID,
    ReduceOrder,
    RoundMode,
    SaturationMode,
    SelMode,
    TPosition,
)
from ascendlab.language.masks import (
    MASK_PLACEHOLDER,
    init_soc_state,
    reset_mask,
    set_mask_count,
    set_mask_norm,
    set_saturation_flag,
    set_vector_mask,
)
from ascendlab.language.params import (
    BinaryRepeatParams,
    BrcbRepeatParams,
    CopyRepeatParams,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    UnaryRepeatParams,
)
from ascendlab.language.pipe import TBuf, TPipe, get_tpipe_ptr
from ascendlab.language.queues import TQue, TQueBind
from ascendlab.language.rearrange import brcb, copy, create_vec_index, duplicate, gather
from ascendlab.language.reductions import (
    block_reduce_max,
    block_reduce_min,
    block_reduce_sum,
    get_reduce_repeat_sum_spr,
    pair_reduce_sum,
    reduce_max,
    reduce_min,
    reduce_sum,
    repeat_reduce_sum,
    whole_reduce_max,
    whole_reduce_min,
    whole_reduce_sum,
)
from ascendlab.language.scalars import (
    DEFAULT_C0_SIZE,
    ONE_BLK_SIZE,
    ConstExpr,
    ShapeInfo,
    array,
    ascend_is_aic,
    ascend_is_aiv,
    ceildiv,
    dump_tensor,
    get_block_idx,
    get_block_num,
    get_data_block_size_in_bytes,
    get_shape_size,
    get_sub_block_idx,
    get_sub_block_num,
    get_task_ratio,
    number,
    printf,
    static_assert,
    static_range,
    trap,
)
from ascendlab.language.scalars import static_range as range
from ascendlab.language.selection import compare, compare_scalar, select
from ascendlab.language.structs import Field, Struct, StructField
from ascendlab.language.sync import (
    data_cache_clean_and_invalid,
    data_sync_barrier,
    pipe_barrier,
    set_flag,
    sync_all,
    wait_flag,
)
from ascendlab.language.tensors import GlobalAddress, GlobalTensor, LocalMemAllocator, LocalTensor
from ascendlab.language.vector import (
    abs,
    add,
    add_deq_relu,
    add_relu,
    adds,
    axpy,
    bitwise_and,
    bitwise_not,
    bitwise_or,
    div,
    exp,
    fused_mul_add,
    fused_mul_add_relu,
    leaky_relu,
    ln,
    maxs,
    mins,
    mul,
    mul_add_dst,
    muls,
    reciprocal,
    relu,
    rsqrt,
    shift_left,
    shift_right,
    sqrt,
    sub,
    sub_relu,
)
from ascendlab.language.vector import maximum as max
from ascendlab.language.vector import minimum as min
from ascendlab.machine.dtypes import (
    DataType,
    bfloat16,
    float16,
    float32,
    float64,
    int4,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
    void,
)
from ascendlab.machine.dtypes import float16 as half
from ascendlab.machine.dtypes import float32 as float_
from ascendlab.machine.dtypes import float64 as double
from ascendlab.machine.dtypes import int32 as int_
