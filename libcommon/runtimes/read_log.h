/*
 * Proves that values which were read at different times, from a target that runs, belong together.
 *
 * They are read twice more, in one system call of a few microseconds. A mixture of two states
 * could pass only if the target went back and forth between those within that call, in step with
 * it.
 */
#pragma once

#include "runtimes/memory.h"

struct logged_read {
	uint64_t address;
	uint64_t value;
	size_t size;
};

/* A zeroed one is empty. */
struct read_log {
	LIST_OF(struct logged_read) reads;
	struct buffer copy;
};

void read_log_deinit(struct read_log *log);

/* Leaves out a read of more than 8 bytes. */
void read_log_add(struct read_log *log, uint64_t address, const void *bytes, size_t size);

/* Whether the target has all the values now. Values at hundreds of places never pass. */
bool read_log_holds(struct read_log *log, struct memory_source *source);
