// y = x * factor (+ bias), flattened. The attribute `fault` makes the mistake on the line that names it.
#include "register/op_def_registry.h"
#include "scale_sum_tiling.h"
#include "tiling/platform/platform_ascendc.h"

static bool makes(const gert::RuntimeAttrs* attrs, std::string fault) { return fault == attrs->GetStr(1); }

namespace optiling {
static ge::graphStatus Tiling(gert::TilingContext* context) {
    auto attrs = context->GetAttrs();
    auto platform = platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
    auto shape = context->GetInputShape(0)->GetStorageShape();
    uint32_t length = shape.GetShapeSize(), cores = std::min(platform.GetCoreNumAiv(), length / 64), none = 0;
    int64_t dims[MOST_AXES] = {};
    if (makes(attrs, "refuses")) return ge::GRAPH_FAILED;
    while (makes(attrs, "never ends")) continue;
    if (makes(attrs, "divides")) cores = length / none;
    if (makes(attrs, "no such input")) cores = context->GetInputShape(5)->GetStorageShape().GetDimNum();
    if (makes(attrs, "attribute's kind")) cores = *attrs->GetAttrPointer<int64_t>(0);
    ScaleSumTilingData tiling;
    tiling.set_rank(shape.GetDimNum());
    tiling.set_dims(dims);
    tiling.set_share(length / cores);
    tiling.set_factor(*attrs->GetFloat(0));
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(makes(attrs, "no data") ? 0 : tiling.GetDataSize());
    context->SetBlockDim(makes(attrs, "no cores") ? 0 : cores);
    context->SetTilingKey(makes(attrs, "key") ? 7 : context->GetOptionalInputShape(1) ? 2 : 1);
    size_t* workspace = context->GetWorkspaceSizes(1);  // "no system part"
    workspace[0] = makes(attrs, "small workspace") ? 32 : length * sizeof(float);
    workspace[0] += makes(attrs, "no system part") ? 0 : platform.GetLibApiWorkSpaceSize();
    return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    int64_t length = context->GetInputShape(0)->GetShapeSize() - (makes(context->GetAttrs(), "short") ? 64 : 0);
    *context->GetOutputShape(0) = {makes(context->GetAttrs(), "shape") ? -1 : length};
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferDataType(gert::InferDataTypeContext* context) {
    auto type = context->GetInputDataType(0);
    return context->SetOutputDataType(0, makes(context->GetAttrs(), "type") ? ge::DT_INT8 : type);
}

namespace ops {
struct ScaleSum : OpDef {
    explicit ScaleSum(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT16, ge::DT_FLOAT}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Input("bias").ParamType(OPTIONAL).Follow("x");
        Output("y").DataType({ge::DT_FLOAT16, ge::DT_FLOAT}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Attr("factor").AttrType(OPTIONAL).Float(2);
        Attr("fault").AttrType(OPTIONAL).String("");
        SetInferShape(InferShape).SetInferDataType(InferDataType);
        AICore().SetTiling(optiling::Tiling).AddConfig("ascend910b");
    }
};
OP_ADD(ScaleSum);
}  // namespace ops
