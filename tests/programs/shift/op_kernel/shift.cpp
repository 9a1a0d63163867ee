#include "kernel_operator.h"
#include "shift_tiling.h"
using namespace AscendC;

template <typename T, int STEP> __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, GM_ADDR work, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ShiftTiling);
    GET_TILING_DATA(plan, tiling);
    SetSysWorkspace(work);
    GetUserWorkspace(work);
    GlobalTensor<T> from, to;
    from.SetGlobalBuffer((__gm__ T*)x), to.SetGlobalBuffer((__gm__ T*)y);
    LocalTensor<T> tile(TPosition::VECIN, 0, plan.length);
    DataCopy(tile, from, plan.length);
    PipeBarrier<PIPE_ALL>();
    Adds(tile, tile, T(STEP), plan.length);
    PipeBarrier<PIPE_ALL>();
    DataCopy(to, tile, plan.length);
}
