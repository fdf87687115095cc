/* This machine, or the one that a tape was written on. */
#pragma once

#include "host/host.h"

/* The first call must come before any other thread is started. */
struct host *live_host(void);

/* Sets up another, whose answers are written to `tape` or played from it. */
void taped_host_init(struct host *host, struct tape *tape);

/* Follows the time of day, which may have been set. Only the model's thread may call it. */
void live_host_read_clocks(struct host *host);
