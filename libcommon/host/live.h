/* This machine, as the process model sees it. */
#pragma once

#include "host/host.h"

/* The first call must come before the sources' threads are started. */
struct host *live_host(void);

/* Follows the time of day, which may have been set. Only the model's thread may call it. */
void live_host_read_clocks(struct host *host);
