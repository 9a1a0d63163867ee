// DumpTensor for an address that GetPhyAddr gave.
#pragma once
#include "kernel_operator.h"

#define ASCENDLAB_DUMP(name, memory)                                                          \
    template <typename T> void name(T* address, int64_t label, int64_t count, ASCENDLAB_HERE) { \
        call(here, "host.dump_at", memory, address, label, count);                            \
    }
ASCENDLAB_DUMP(asc_dump_gm, "GM")
ASCENDLAB_DUMP(asc_dump_ubuf, "UB")
ASCENDLAB_DUMP(asc_dump_l1buf, "L1")
ASCENDLAB_DUMP(asc_dump_cbuf, "L0C")
