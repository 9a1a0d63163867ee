#pragma once
#include "kernel_operator.h"

#define asc_printf AscendC::printf
