#include "runtimes/python/python.h"

const struct runtime_kind *const runtime_kinds[] = {
	&python_kind,
	NULL,
};
