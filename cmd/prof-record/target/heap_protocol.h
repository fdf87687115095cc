/*
 * What the recorder and the heap library say to each other. Both must come from one release.
 *
 * The recorder makes a request: to a command through its environment, and to a running process by
 * writing the library's `struct heap_request`. Each program then makes a ring of its own, and sends
 * its descriptor as profpipe-channel(5) has a channel's sent. A message without a descriptor only
 * wakes the recorder.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define PROFPIPE_PROTOCOL_ONLY
#include "prof-record/target/profpipe.h"

#define HEAP_LIBRARY "libprofpipe-heap.so"
#define HEAP_VARIABLE "PROFPIPE_HEAP" /* the request, in hexadecimal */
#define HEAP_ASAN_OPTIONS "verify_asan_link_order=0"
#define HEAP_MAGIC "profpipe heap 1"
#define HEAP_RING_NAME "profpipe-heap"

enum { HEAP_ANY_FILTERS = UINT16_MAX };

struct heap_request {
	char magic[16];
	struct profpipe_invitation invitation;
	uint64_t seed;	  /* 0 for a random one */
	int32_t recorder; /* its pid */
	uint32_t patience_ms;
	bool reports_frees;
	bool may_raise_period;
	uint16_t safe_filters;	 /* a program that inherits more seccomp filters must keep still */
	_Atomic uint32_t serial; /* tells it from other requests */
	_Atomic uint64_t period; /* 0 while nobody records; it is written last */
};

enum heap_record_type {
	HEAP_SAMPLE, /* is a struct heap_sample */
	HEAP_FREE,   /* of `block`, or of that much of its weight */
	HEAP_FORGET, /* a free could not be written, so all blocks, of `weight`, are unreported */
	HEAP_SYNC,   /* the program waits until its mappings have been read */
};

struct heap_record {
	uint32_t size; /* with all that follows; a multiple of 8 */
	uint32_t type;
	int64_t time;
	uint64_t block; /* a number that grows with each sample */
	uint64_t weight;
	uint64_t unreported; /* the ring's, just before this record */
};

/* The stack follows, from `sp` up. */
struct heap_sample {
	struct heap_record record;
	uint64_t pc, sp, fp;
	int32_t tid;
	uint32_t timeouts; /* the thread waits for as long as the ring has the same number */
	uint32_t waits;	   /* or else it does not wait at all */
	uint32_t is_renamed;
	char name[16];
};

enum {
	HEAP_RING_SIZE = 2 << 20,
	HEAP_MAX_STACK = 256 << 10,
	HEAP_MAX_RECORD = sizeof(struct heap_sample) + HEAP_MAX_STACK,
};

/* Why a program's memory is not seen. The library tells of the first three. */
enum heap_obstacle {
	HEAP_NOT_PRELOADED,
	HEAP_FILTERED, /* by seccomp */
	HEAP_UNREACHABLE,
	HEAP_BUSY,
	HEAP_STATIC,
	HEAP_OWN_ALLOCATOR,
	HEAP_OF_GO,
	HEAP_OF_JVM,
	HEAP_OF_V8,
	HEAP_OF_PHP,
	HEAP_OBSTACLE_COUNT,
};

struct heap_ring {
	/* The library writes these. */
	_Atomic uint32_t head;
	_Atomic uint32_t timeouts;
	_Atomic uint32_t is_executing; /* so if the process is gone, its blocks have gone before */
	_Atomic uint32_t is_stalled;   /* nobody waits until the recorder has cleared it */
	/* The weight of the samples that are in no record, less that of their frees. */
	_Atomic uint64_t unreported;
	_Atomic int64_t ending_time; /* when the program last set about an exit or an exec; or 0 */
	/* For each obstacle, a program that has met it: this one, or a descendant with no ring. */
	char unseen[HEAP_OBSTACLE_COUNT][32];

	/* The recorder writes these. */
	_Atomic uint32_t tail;		/* a futex */
	_Atomic uint32_t reads_scripts; /* so a thread must wait after each sample */
	_Atomic uint32_t is_closed;

	/* A record begins at its position modulo HEAP_RING_SIZE, and never wraps. */
	_Alignas(8) uint8_t records[HEAP_RING_SIZE + HEAP_MAX_RECORD];
};
