/* The machine's CPUs, by number. */
#pragma once

#include "host/procfs.h"

/* Reads a file with a list such as "0-3,8". Returns false, with errno set, if that fails. */
bool cpus_read_list(struct host *host, const char *path, struct id_list *cpus);

/* A number that changes each time the CPU goes offline or comes online. */
uint64_t cpus_generation(int cpu);

/* All that are plugged in. Some may be offline for now, or hidden from a container's view. */
MUST_CHECK struct error *cpus_list_present(struct host *host, struct id_list *cpus);
