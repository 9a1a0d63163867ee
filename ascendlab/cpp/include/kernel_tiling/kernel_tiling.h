// The tiling structs of the library calls.
#pragma once
#include "ascendlab/generated_types.h"
