#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __aicore__ void scale_sum(GM_ADDR in, GM_ADDR bias, GM_ADDR out, GM_ADDR work, GM_ADDR tiling) {
    GET_TILING_DATA(plan, tiling);
    auto share = [&](GM_ADDR array) {
        GlobalTensor<DTYPE_X> gm;
        gm.SetGlobalBuffer((__gm__ DTYPE_X*)array + GetBlockIdx() * plan.share);
        return gm;
    };
    auto copy = [&](auto to, auto from) { PipeBarrier<PIPE_ALL>(), DataCopy(to, from, plan.share), PipeBarrier<PIPE_ALL>(); };
    LocalTensor<DTYPE_X> tile(TPosition::VECIN, 0, plan.share), other(TPosition::VECIN, 4096, plan.share);
    copy(tile, share(in));
    copy(share(GetUserWorkspace(work)), tile);
    copy(tile, share(GetUserWorkspace(work)));
    if (TILING_KEY_IS(1)) {
        Muls(tile, tile, DTYPE_X(plan.factor), plan.share);
    } else if (TILING_KEY_IS(2)) {
        copy(other, share(bias));
        Muls(tile, tile, DTYPE_X(plan.factor), plan.share);
        Add(tile, tile, other, plan.share);
    }
    copy(share(out), tile);
}
