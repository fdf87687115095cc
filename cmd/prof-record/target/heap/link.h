/* A program's ring, and its way to the recorder. A link needs a lock, but for link_await(). */
#pragma once

#include <stdbool.h>

#include "prof-record/target/heap_protocol.h"

#pragma GCC visibility push(hidden)

struct link {
	struct heap_request request;
	/* Stays mapped once it has been, since a thread may still be waiting on it. */
	struct heap_ring *ring;
	uint32_t synced; /* the ring's head at the last link_sync() */
	bool is_open;
};

/* Makes a ring, and sends it to the recorder. Returns false if there is none. */
bool link_open(struct link *link, const struct heap_request *request);

/* Gives the ring's memory back. */
void link_close(struct link *link);

/*
 * Where a record of that type and of up to `size` bytes may be written, or NULL if no room has come
 * in time. Samples leave room for frees, and frees for a HEAP_FORGET.
 */
void *link_reserve(struct link *link, enum heap_record_type type, uint32_t size);

/* Sets the time of what was reserved, and passes it on. Returns the position after it. */
uint32_t link_commit(struct link *link, struct heap_record *record);

/* Reserves and commits a record that has only a header. Returns whether it was written. */
bool link_write(struct link *link, struct heap_record record);

/* Waits until the recorder has read up to `position`. Returns false if patience has run out. */
bool link_await(const struct link *link, uint32_t position);

/* Waits until the recorder has read all records, and the program's mappings. */
void link_sync(struct link *link);

/* Has the summary name a program. It needs no link, no lock and no system call. */
void link_tell_unseen(enum heap_obstacle obstacle, const char *name);

#pragma GCC visibility pop
