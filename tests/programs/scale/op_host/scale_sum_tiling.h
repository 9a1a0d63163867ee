#include "register/tilingdata_base.h"

namespace optiling {
constexpr int MOST_AXES = 4;
BEGIN_TILING_DATA_DEF(ScaleSumTilingData)
TILING_DATA_FIELD_DEF(uint8_t, rank);
TILING_DATA_FIELD_DEF_ARR(int64_t, MOST_AXES, dims);
TILING_DATA_FIELD_DEF(uint32_t, share);
TILING_DATA_FIELD_DEF(float, factor);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ScaleSum, ScaleSumTilingData)
}  // namespace optiling
