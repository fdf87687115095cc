/* The code cache, as the unwinder's decoder reads it. */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "unwind/code.h"

struct live_code {
	struct code code;
	struct target_memory *memory;
};

struct live_code live_code_of(const struct jvm *jvm);
void live_code_deinit(struct live_code *live);
