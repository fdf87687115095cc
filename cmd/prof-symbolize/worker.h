/* The process that reads binaries and debug files. */
#pragma once

#include "elf/candidates.h"

/* Turns a child that has just been forked into the worker. It answers until `socket` closes. */
_Noreturn void worker_run(int socket, const struct search_paths *paths, bool uses_cache);
