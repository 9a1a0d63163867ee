// Template tiling keys. tiling_keys.py reads the lists from the source, so here they expand to nothing.
#pragma once
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
#define GET_TPL_TILING_KEY(...) ::ascendlab::ask<uint64_t>(::ascendlab::Here(), ".template_key", __VA_ARGS__)
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

enum C_DataType {
    C_DT_FLOAT, C_DT_FLOAT16, C_DT_INT8, C_DT_INT32, C_DT_UINT8, C_DT_INT16 = 6, C_DT_UINT16, C_DT_UINT32, C_DT_INT64,
    C_DT_UINT64, C_DT_DOUBLE, C_DT_BOOL, C_DT_BF16 = 27
};
enum C_Format { C_FORMAT_NCHW, C_FORMAT_NHWC, C_FORMAT_ND };
