/* A core file as the machine on which its one process runs, frozen. */
#pragma once

#include "prof-dump/core/core.h"

/* Sets core->host. Of /proc it has only the process's maps. */
void core_host_init(struct core *core);
