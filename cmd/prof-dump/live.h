/* Reads the threads of a process of this machine, and wakes none that sleeps. */
#pragma once

#include "prof-dump/dump.h"

/* `id` is that of the process, or of any of its threads. */
MUST_CHECK struct error *dump_live_process(struct dump *dump, int32_t id);
