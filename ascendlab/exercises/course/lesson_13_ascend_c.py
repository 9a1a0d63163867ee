from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.exercise import Exercise


def _sums(rng: Generator) -> Iterator[Case]:
    for share, cores in ((64, 1), (128, 1), (64, 4), (512, 8)):
        x, y = distinct(rng, share * cores), distinct(rng, share * cores)
        yield Case(f"share = {share}", x, y, Output(x + y), share, cores=cores, budget=True)


def _rectified(rng: Generator) -> Iterator[Case]:
    for n in (16, 256, 7, 257, 1009):
        x = distinct(rng, n, dtype=np.float16)
        yield Case(f"n = {n:,}", x, Output(np.maximum(x, 0), np.float16), n, budget=n > 1000)


EXERCISES = [
    Exercise(
        "add_cpp",
        "Add in C++",
        "Compute `z[:] = x + y`. Each core has `share` floats, a multiple of the tile of 64. "
        "Write the compute and copy-out stages.",
        """
        %%ascendc
        #include "kernel_operator.h"
        using namespace AscendC;

        extern "C" __global__ __aicore__ void add_cpp(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t share)
        {
            constexpr uint32_t TILE = 64;
            GlobalTensor<float> xGm, yGm, zGm;
            xGm.SetGlobalBuffer((__gm__ float*)x + GetBlockIdx() * share, share);
            yGm.SetGlobalBuffer((__gm__ float*)y + GetBlockIdx() * share, share);
            zGm.SetGlobalBuffer((__gm__ float*)z + GetBlockIdx() * share, share);
            TPipe pipe;
            TQue<TPosition::VECIN, 1> inX, inY;
            TQue<TPosition::VECOUT, 1> outZ;
            pipe.InitBuffer(inX, 2, TILE * sizeof(float));
            pipe.InitBuffer(inY, 2, TILE * sizeof(float));
            pipe.InitBuffer(outZ, 2, TILE * sizeof(float));
            for (uint32_t done = 0; done < share; done += TILE) {
                LocalTensor<float> left = inX.AllocTensor<float>();
                LocalTensor<float> right = inY.AllocTensor<float>();
                DataCopy(left, xGm[done], TILE);
                DataCopy(right, yGm[done], TILE);
                inX.EnQue(left);
                inY.EnQue(right);

                /// BEGIN SOLUTION
                left = inX.DeQue<float>();
                right = inY.DeQue<float>();
                LocalTensor<float> total = outZ.AllocTensor<float>();
                Add(total, left, right, TILE);
                outZ.EnQue(total);
                inX.FreeTensor(left);
                inY.FreeTensor(right);

                total = outZ.DeQue<float>();
                DataCopy(zGm[done], total, TILE);
                outZ.FreeTensor(total);
                /// END SOLUTION
            }
        }
        """,
        _sums,
        [
            "You wrote these two stages in lesson 2. What is each call's name in C++?",
            "`deque(asc.float32)` is `DeQue<float>()`, and `z_gm[done:]` is `zGm[done]`. "
            "A new variable needs its type.",
            "Two `DeQue`, `AllocTensor`, `Add`, `EnQue`, two `FreeTensor`. Then `DeQue`, `DataCopy`, `FreeTensor`.",
        ],
        "It is the Python kernel, call for call. Only the element type has moved, "
        "from an argument into angle brackets.",
        budget=[rules.on_the_vector_pipe],
        wrong={
            "a missing tile offset": {"zGm[done]": "zGm"},
            "right numbers with a race": {"outZ.EnQue(total);": "", "total = outZ.DeQue<float>();": ""},
            "a tensor is never freed": {"inY.FreeTensor(right);": ""},
        },
        alternative={"Add(total, left, right, TILE);": "Add(total, left, right, 64, 1, BinaryRepeatParams());"},
    ),
    Exercise(
        "relu_cpp",
        "Repair a C++ kernel",
        "This should compute `y[:] = np.maximum(x, 0)` for any number of halves. "
        "It has two mistakes that you have met in Python.",
        """
        %%ascendc
        #include "kernel_operator.h"
        using namespace AscendC;

        extern "C" __global__ __aicore__ void relu_cpp(GM_ADDR x, GM_ADDR y, uint32_t n)
        {
            constexpr uint32_t TILE = 256;
            GlobalTensor<half> xGm, yGm;
            xGm.SetGlobalBuffer((__gm__ half*)x, n);
            yGm.SetGlobalBuffer((__gm__ half*)y, n);
            TPipe pipe;
            TQue<TPosition::VECIN, 1> inbox;
            TQue<TPosition::VECOUT, 1> outbox;
            pipe.InitBuffer(inbox, 2, TILE * sizeof(half));
            /// BEGIN SOLUTION
            pipe.InitBuffer(outbox, 2, TILE * sizeof(half));
            //> pipe.InitBuffer(outbox, 2, TILE);
            /// END SOLUTION
            for (uint32_t done = 0; done < n; done += TILE) {
                uint32_t count = n - done < TILE ? n - done : TILE;
                DataCopyExtParams exact{1, static_cast<uint32_t>(count * sizeof(half)), 0, 0, 0};
                LocalTensor<half> values = inbox.AllocTensor<half>();
                DataCopyPad(values, xGm[done], exact, DataCopyPadExtParams<half>{false, 0, 0, 0});
                inbox.EnQue(values);

                values = inbox.DeQue<half>();
                LocalTensor<half> result = outbox.AllocTensor<half>();
                Relu(result, values, count);
                outbox.EnQue(result);
                inbox.FreeTensor(values);

                result = outbox.DeQue<half>();
                /// BEGIN SOLUTION
                DataCopyPad(yGm[done], result, exact);
                //> DataCopy(yGm[done], result, count);
                /// END SOLUTION
                outbox.FreeTensor(result);
            }
        }
        """,
        _rectified,
        [
            "Compare the two `InitBuffer` lines, and then the two copies.",
            "`InitBuffer` counts bytes, and `DataCopy` moves only whole blocks.",
            "Multiply the size of `outbox` by `sizeof(half)`, and store with `DataCopyPad(yGm[done], result, exact)`.",
        ],
        "Both mistakes compile without a warning, and neither shows at n = 16. The rules belong to the chip, "
        "not to the language.",
        kind="repair",
        budget=[rules.on_the_vector_pipe],
        wrong={
            "only the buffer is mended": {
                "DataCopyPad(yGm[done], result, exact)": "DataCopy(yGm[done], result, count)"
            },
            "only the copy is mended": {"(outbox, 2, TILE * sizeof(half))": "(outbox, 2, TILE)"},
            "a whole tile is stored": {"DataCopyPad(yGm[done], result, exact)": "DataCopy(yGm[done], result, TILE)"},
        },
        alternative={"Relu(result, values, count)": "Maxs(result, values, half(0), count)"},
    ),
]
