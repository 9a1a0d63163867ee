// Found before the C library's, so that including <cassert> leaves the kernel's kind of assert in place.
#undef assert
#define assert ascendc_assert
