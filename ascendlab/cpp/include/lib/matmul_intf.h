// The class is in ascendlab/matmul.h, which only a source that names it pays for. This notes the mode.
#include "kernel_operator.h"

#ifdef ASCENDC_CUBE_ONLY
#undef ASCENDLAB_CUBE_ONLY
#define ASCENDLAB_CUBE_ONLY true
#endif
