#include "runtimes/hotspot/hotspot.h"
#include "runtimes/python/python.h"

const struct runtime_kind *const runtime_kinds[] = {
	&python_kind,
	&hotspot_kind,
	NULL,
};
