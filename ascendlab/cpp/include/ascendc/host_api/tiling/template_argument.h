// These list the template arguments that the vendor's build would instantiate. Here kernel.of(...) gives them.
#pragma once
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
