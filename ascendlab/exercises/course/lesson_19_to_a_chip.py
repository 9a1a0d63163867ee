from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ascendlab.analysis import usage
from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, Wrong, distinct
from ascendlab.exercises.course.common import right
from ascendlab.exercises.exercise import Exercise
from ascendlab.language import api as asc
from ascendlab.launch import Run
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import BLOCK
from ascendlab.tiling.base import up
from ascendlab.wording import tr


def _judge_launch(expected: Array, most_cores: int, ub_bytes: int, run: Any) -> Run:
    if not isinstance(run, Run):
        raise Wrong(tr("It must return the Run of its launch, and returns {value}.", value=repr(run)[:80]))
    right(run, z=expected)
    cores, taken = len(run.trace.cores), usage.of(run.trace).ub_bytes
    if cores > most_cores:
        raise Wrong(tr("It launches {cores:,} cores, and most_cores is {most}.", cores=cores, most=most_cores), run)
    if taken > ub_bytes:
        raise Wrong(tr("Its buffers take {taken:,} bytes, and ub_bytes is {most:,}.", taken=taken, most=ub_bytes), run)
    return run


def _uses_the_chip(run: Run, case: Case) -> str | None:
    x, _, most_cores, ub_bytes = case.args
    use = usage.of(run.trace)
    if use.idle_cores:
        return tr(
            "It launches {cores:,} cores, and gives no work to {idle:,} of them.",
            cores=len(use.core_bytes),
            idle=use.idle_cores,
        )
    share_bytes, longest = up(-(-x.nbytes // most_cores), BLOCK), max(use.core_bytes) // 3
    if longest > share_bytes:
        return tr(
            "The longest share has {longest:,} bytes of x, and {least:,} would do.", longest=longest, least=share_bytes
        )
    needed = -(-share_bytes // (ub_bytes // 6 // BLOCK * BLOCK))
    tiles = max(sum(row.op.name.startswith("data_copy") for row in core.rows) for core in run.trace.cores) // 3
    if tiles > needed:
        return tr(
            "A core goes through {tiles:,} tiles, and UB has room to do it in {needed:,}.", tiles=tiles, needed=needed
        )
    return None


def _products(rng: Generator) -> Iterator[Case]:
    for n, dtype, most_cores, ub_bytes in (
        (8, np.float32, 1, 1536), (1, np.float32, 4, 1536), (7, np.float16, 4, 1536), (9, np.float32, 4, 1536),
        (65, np.float32, 1, 1536), (72, np.float32, 8, 1536), (127, np.float16, 1, 1000), (1009, np.float16, 3, 1000),
        (int(rng.integers(20_000, 30_000)), np.float32, 40, 4096), (100_003, np.float16, 2, 188_160),
    ):  # fmt: skip
        x, y = distinct(rng, n, dtype=dtype), distinct(rng, n, dtype=dtype)
        label = f"n = {n:,}, dtype = {x.dtype}, most_cores = {most_cores}, ub_bytes = {ub_bytes:,}"
        judge = partial(_judge_launch, x.astype(np.float64) * y, most_cores, ub_bytes)
        yield Case(label, x, y, most_cores, ub_bytes, then=judge, budget=True)


class OffsetTiling(asc.Struct):
    length = asc.Field(asc.uint64)
    share = asc.Field(asc.uint32)
    tileBytes = asc.Field(asc.uint32)  # noqa: N815
    amount = asc.Field(asc.float32)


def _offsets(rng: Generator) -> Iterator[Case]:
    for n, most_cores, tile_bytes in (
        (8, 1, 256), (1, 4, 256), (7, 4, 256), (9, 4, 256), (63, 1, 256), (65, 1, 256), (1009, 4, 256),
        (30_011, 2, 32_768),
    ):  # fmt: skip
        x, amount, share = distinct(rng, n), float(distinct(rng, 1)[0]), up(-(-n // most_cores), 8)
        tiling = OffsetTiling(length=n, share=share, tileBytes=tile_bytes, amount=amount)
        label = f"length = {n:,}, share = {share:,}, tileBytes = {tile_bytes:,}"
        yield Case(label, x, Output(x + amount), tiling, cores=-(-n // share), budget=n > 1000)


EXERCISES = [
    Exercise(
        "multiply_op",
        "A tiling function and its kernel",
        """
        Compute `z = x * y` for floats or halves of any length, on a chip that has `most_cores` cores and `ub_bytes`
        of UB on each. Write the host's plan, and the two lines with which the kernel finds its share.

        A share is whole blocks, and as short as the cores allow. Launch no core that has no work. A tile is whole
        blocks too, and as long as fits.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, view


        class MultiplyTiling(asc.Struct):  # all three count elements
            length = asc.Field(asc.int32)
            share = asc.Field(asc.int32)
            tile = asc.Field(asc.int32)


        @asc.jit
        def multiply_kernel(x, y, z, t: MultiplyTiling):
            ### BEGIN SOLUTION
            start = asc.get_block_idx() * t.share
            mine = t.share if start + t.share <= t.length else t.length - start
            #> start, mine = ..., ...  # this core's first element, and how many it has
            ### END SOLUTION
            pipe = asc.TPipe()
            in_x, in_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
            out_z = asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(in_x, 2, t.tile * x.dtype.sizeof())
            pipe.init_buffer(in_y, 2, t.tile * x.dtype.sizeof())
            pipe.init_buffer(out_z, 2, t.tile * x.dtype.sizeof())
            for done in range(0, mine, t.tile):
                count = t.tile if done + t.tile <= mine else mine - done
                copy_in(in_x, view(x, start + done, count), 1, count)
                copy_in(in_y, view(y, start + done, count), 1, count)
                left, right, result = in_x.deque(x.dtype), in_y.deque(x.dtype), out_z.alloc_tensor(x.dtype)
                asc.mul(result, left, right, count)
                out_z.enque(result)
                in_x.free_tensor(left)
                in_y.free_tensor(right)
                copy_out(out_z, view(z, start + done, count), 1, count)


        def multiply_op(x, y, most_cores, ub_bytes):
            ### BEGIN SOLUTION
            per_block = 32 // x.itemsize
            share = asc.ceildiv(asc.ceildiv(x.size, most_cores), per_block) * per_block
            cores = asc.ceildiv(x.size, share)
            tile = ub_bytes // 6 // 32 * per_block
            #> share, cores, tile = ..., ..., ...  # x has x.size elements, of x.itemsize bytes each
            ### END SOLUTION
            t = MultiplyTiling(length=x.size, share=share, tile=tile)
            return multiply_kernel[cores](x, y, np.full_like(x, np.nan), t)
        """,
        _products,
        [
            "How many buffers does the kernel make? Once a share is rounded up, are all the cores still needed?",
            "Round the share up to whole blocks, and count the cores from that share. Round the tile down to whole "
            "blocks. Only the last core may have less than a share.",
            "A block has `32 // x.itemsize` elements, and each of the six buffers may have `ub_bytes // 6 // 32` "
            "blocks. In the kernel, `mine` is the smaller of `t.share` and `t.length - start`.",
        ],
        "The host has made two promises: six tiles fit, and every core starts inside the array. The kernel checks "
        "neither, so a change to its buffers is a change to the host too. This kernel keeps to what pyasc translates, "
        "which is why it has a conditional in place of `min`.",
        budget=[_uses_the_chip, rules.on_the_vector_pipe],
        wrong={
            "every core is launched": {"cores = asc.ceildiv(x.size, share)": "cores = most_cores"},
            "the second buffers are forgotten": {"ub_bytes // 6": "ub_bytes // 3"},
            "the tile is not whole blocks": {"// 32 * per_block": "// x.itemsize"},
            "halves are taken for floats": {"32 // x.itemsize": "8"},
            "the last core takes a whole share": {" if start + t.share <= t.length else t.length - start": ""},
            "one core does it all": {"asc.ceildiv(x.size, most_cores)": "x.size"},
            "a tile is one block": {"ub_bytes // 6 // 32 * per_block": "per_block"},
        },
        alternative={
            "t.share if start + t.share <= t.length else t.length - start": "min(t.share, t.length - start)",
            "ub_bytes // 6 // 32 * per_block": "min(share, ub_bytes // 192 * per_block)",
        },
    ),
    Exercise(
        "offset_cpp",
        "Host and kernel disagree",
        """
        This kernel should compute `y[:] = x + amount` for floats. Its host has since been rewritten, and is right:

        ```cpp
        struct OffsetTiling { uint64_t length; uint32_t share; uint32_t tileBytes; float amount; };

        tiling->length = length;                                     // elements in all
        tiling->share = ((length + cores - 1) / cores + 7) / 8 * 8;  // elements a core; the last may have fewer
        tiling->tileBytes = bytesForOneBuffer;                       // whole blocks
        tiling->amount = amount;
        context->SetBlockDim((length + tiling->share - 1) / tiling->share);
        ```

        The kernel disagrees with it in three ways, and only one is in the struct. Mend the kernel.
        """,
        """
        %%ascendc
        #include "kernel_operator.h"
        using namespace AscendC;

        struct OffsetTiling {
            /// BEGIN SOLUTION
            uint64_t length;
            //> uint32_t length;
            /// END SOLUTION
            uint32_t share;
            uint32_t tileBytes;
            float amount;
        };

        extern "C" __global__ __aicore__ void offset_cpp(GM_ADDR x, GM_ADDR y, GM_ADDR tiling)
        {
            REGISTER_TILING_DEFAULT(OffsetTiling);
            GET_TILING_DATA(t, tiling);
            uint64_t start = GetBlockIdx() * t.share;
            /// BEGIN SOLUTION
            uint32_t mine = start + t.share <= t.length ? t.share : t.length - start;
            uint32_t tile = t.tileBytes / sizeof(float);
            //> uint32_t mine = t.share;
            //> uint32_t tile = t.tileBytes;
            /// END SOLUTION
            GlobalTensor<float> xGm, yGm;
            xGm.SetGlobalBuffer((__gm__ float*)x + start, mine);
            yGm.SetGlobalBuffer((__gm__ float*)y + start, mine);
            TPipe pipe;
            TQue<TPosition::VECIN, 1> inbox;
            TQue<TPosition::VECOUT, 1> outbox;
            pipe.InitBuffer(inbox, 2, tile * sizeof(float));
            pipe.InitBuffer(outbox, 2, tile * sizeof(float));
            for (uint32_t done = 0; done < mine; done += tile) {
                uint32_t count = mine - done < tile ? mine - done : tile;
                DataCopyExtParams exact{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
                LocalTensor<float> values = inbox.AllocTensor<float>();
                DataCopyPad(values, xGm[done], exact, DataCopyPadExtParams<float>{false, 0, 0, 0});
                inbox.EnQue(values);

                values = inbox.DeQue<float>();
                LocalTensor<float> result = outbox.AllocTensor<float>();
                Adds(result, values, t.amount, count);
                outbox.EnQue(result);
                inbox.FreeTensor(values);

                result = outbox.DeQue<float>();
                DataCopyPad(yGm[done], result, exact);
                outbox.FreeTensor(result);
            }
        }
        """,
        _offsets,
        [
            "Go through the host's fields one by one. What is the type of each, what is its unit, and does it hold for "
            "every core?",
            "Both structs need the same types in the same order. The last core stops at `length`, and the kernel's "
            "`tile` counts elements.",
            "Make `length` a `uint64_t`. Make `mine` the smaller of `t.share` and `t.length - start`. Divide "
            "`t.tileBytes` by `sizeof(float)`.",
        ],
        "With a `length` of 4 bytes, every later field is read 4 bytes too early, so the share is 0 and a chip would "
        "silently write nothing. One shared header rules that out. It cannot rule out the other two, which are about "
        "what a field means. Only tests at awkward and at large sizes find those.",
        kind="repair",
        budget=[rules.on_the_vector_pipe],
        wrong={
            "the struct is not mended": {"uint64_t length": "uint32_t length"},
            "the last core takes a whole share": {
                "start + t.share <= t.length ? t.share : t.length - start": "t.share"
            },
            "bytes are taken for elements": {"t.tileBytes / sizeof(float)": "t.tileBytes"},
        },
        alternative={"t.tileBytes / sizeof(float)": "t.tileBytes / 32 * 8"},
    ),
]
