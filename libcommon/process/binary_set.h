/* The binaries that targets have mapped, each held once. Set `host`, and zero the rest. */
#pragma once

#include "process/binary.h"

struct binary_set {
	struct host *host;
	struct table current; /* by the identity of the file */
	struct table all;     /* by address; also those whose file has changed since */
};

void binary_set_deinit(struct binary_set *set);

/* The binary of a MAPPING that has a file. It stays for as long as it has users. */
struct binary *binary_set_find(struct binary_set *set, const struct observation *mapping,
			       unsigned flags);

/* Destroys the binaries that have had no user since the last call, and reviews the others. */
void binary_set_prune(struct binary_set *set);

/* How many bytes binary_set_forget() would free. */
size_t binary_set_cache_size(const struct binary_set *set);

/* binary_forget(), for all. */
void binary_set_forget(struct binary_set *set);
