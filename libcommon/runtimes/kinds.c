#include "runtimes/runtime.h"

const struct runtime_kind *const runtime_kinds[] = {
	NULL,
};
