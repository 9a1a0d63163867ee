#pragma once
#include <cstdint>

#include "ascendc/host_api/tiling/template_argument.h"

struct ShiftTiling {
    uint32_t length;
};

ASCENDC_TPL_ARGS_DECL(Shift, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_INT32),
                      ASCENDC_TPL_UINT_DECL(STEP, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_LIST, 10, 20, 30));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_INT32),
                                     ASCENDC_TPL_UINT_SEL(STEP, ASCENDC_TPL_UI_LIST, 10, 20)));
