#include "register/op_def_registry.h"

namespace ops {
struct Shift : OpDef {
    explicit Shift(const char* name) : OpDef(name) {
        Input("x").DataTypeList({ge::DT_FLOAT, ge::DT_INT32});
        Output("y").Follow("x");
        Attr("steps").ListInt();
        AICore().AddConfig("ascend910b", OpAICoreConfig());
    }
};
OP_ADD(Shift);
}  // namespace ops
