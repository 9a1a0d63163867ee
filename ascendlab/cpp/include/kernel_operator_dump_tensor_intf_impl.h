// DumpTensor is declared with the other calls.
#pragma once
#include "kernel_operator.h"
