// y = x + the sum of `steps`, in the style of Huawei's operator libraries.
#include "../op_kernel/shift_tiling.h"
#include "log/log.h"
#include "register/op_impl_registry.h"

static ge::graphStatus Tiling(gert::TilingContext* context) {
    int64_t length = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    OP_CHECK_IF(length % 8, OP_LOGE(context, "%ld is not whole blocks", length), return ge::GRAPH_FAILED);
    context->GetTilingData<ShiftTiling>()->length = length;
    context->SetBlockDim(1);
    context->GetWorkspaceSizes(1)[0] = 16 << 20;
    auto steps = context->GetAttrs()->GetListInt(0);
    int64_t step = std::accumulate(steps->GetData(), steps->GetData() + steps->GetSize(), 0);
    ASCENDC_TPL_SEL_PARAM(context, context->GetInputDesc(0)->GetDataType(), step);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Shift).Tiling(Tiling);
