/* Takes the threads of a core file into a dump. */
#pragma once

#include "prof-dump/core/core.h"
#include "prof-dump/dump.h"

/* `core` must outlive the dump. It may gain a flaw. */
void dump_core_threads(struct dump *dump, struct core *core);
