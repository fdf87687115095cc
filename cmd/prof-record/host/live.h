/* This machine, as the process model sees it. */
#pragma once

#include "process/host.h"

struct host *live_host(void);
