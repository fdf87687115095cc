/*
 * How the recorder meets SIGINT, SIGTERM and SIGHUP. The first asks it to finish, and a later one
 * ends it at once. A closed pipe becomes a failed write.
 */
#pragma once

#include "base/error.h"

struct signal_watch;

/* Call before any other thread is started: they inherit the signals as blocked. */
MUST_CHECK struct error *signal_watch_create(struct signal_watch **result);
void signal_watch_destroy(struct signal_watch *watch);
DEFINE_AUTO(signal_watch);

/* Is readable from the first signal on. */
int signal_watch_descriptor(const struct signal_watch *watch);
