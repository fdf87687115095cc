/* One program that has the heap library, from its first word to its exec or exit. */
#pragma once

#include "process/capture.h"
#include "prof-record/sources/channel/thread_ids.h"
#include "prof-record/target/heap_protocol.h"

/* What all programs share. */
struct heap_listener {
	struct host *host;
	struct queue *queue;
	struct task_table *tasks;
	struct capture capture;
	bool reports_frees;
	int64_t horizon; /* observations are dated after this, and no later than the next */
	int64_t now;
	bool has_postponed; /* something that happened after `now`, to the next step */
};

struct heap_program {
	struct heap_listener *listener;
	int32_t pid;
	struct heap_ring *ring;
	uint64_t ring_inode;
	uint32_t position; /* up to which it has been read */
	uint64_t unreported;
	int64_t clock_offset;
	int64_t time; /* of its last observation */
	struct thread_ids threads;
	struct proc_maps maps;
	uint64_t maps_hash;
	int64_t unmapped_since; /* the time before its first record that the maps may not cover */
	int64_t maps_read_at;
	bool is_new;	 /* the model has not been told of it */
	bool is_command; /* that was launched */
	bool wants_sync;
};

/* Returns NULL unless the descriptor is that of a ring. */
struct heap_program *heap_program_create(struct heap_listener *listener, int32_t pid, int ring);

/* The library then lets go, too. */
void heap_program_destroy(struct heap_program *program);

/* Pushes the observations of the records that have come; unless `takes_all`, up to `now`. */
void heap_program_drain(struct heap_program *program, bool takes_all);

/*
 * Pushes the mappings that the drained samples need. Call it before the horizon passes those. If
 * the program has ended, it pushes that and returns false.
 */
bool heap_program_read_maps(struct heap_program *program, bool is_last);

/* Pushes its exit or its exec. Returns false if that is left to the next step. */
bool heap_program_end(struct heap_program *program, bool has_exited, bool is_last);

/* Lets its threads go on, now that the model has had what they wait for. */
void heap_program_acknowledge(struct heap_program *program);
