/*
 * How the recorder meets SIGINT, SIGTERM and SIGHUP. The first asks it to finish, and a later one
 * ends it at once. A closed pipe becomes a failed write.
 */
#pragma once

#include "base/error.h"

/*
 * Call once, before any other thread is started: they inherit the signals as blocked. `descriptor`
 * is readable from the first signal on, and lasts as long as the program.
 */
MUST_CHECK struct error *signals_watch(int *descriptor);
