/*
 * Virtual threads. One that yields has its frames frozen into StackChunk objects. Once it is
 * mounted again they are thawed a few at a time, and the last of those returns to a stub that thaws
 * more.
 */
#pragma once

#include "runtimes/hotspot/frame.h"

enum chunk_field {
	THREAD_CONTINUATION,
	CONTINUATION_TAIL,
	CHUNK_PARENT,
	CHUNK_SP,
	CHUNK_BOTTOM,
	CHUNK_SIZE,
	CHUNK_ARGUMENTS,
	CHUNK_FIELD_COUNT
};

/* Reads frozen frames at the instant of a sample. Initialize `jvm`, and zero the rest. */
struct chunk_reader {
	struct jvm jvm;
	struct target_memory memory;
	struct error *refusal;
	uint64_t offsets[CHUNK_FIELD_COUNT]; /* 0 until they are found */
};

void chunk_reader_deinit(struct chunk_reader *reader);

/* Adds the frozen frames of the virtual thread that `thread` carries: all of them, or none. */
void chunk_reader_capture(struct chunk_reader *reader, struct memory_source *source,
			  const struct runtime_thread *thread, struct runtime_stack *stack);

/* For a frame in BLOB_THAW: adds the frozen frames, or else returns whether it has found the
 * carrier. */
bool step_thaw(struct hotspot_frame *frame);

/* Whether the last of the frames is the first of a virtual thread. Beyond it lies its carrier. */
bool continuation_is_whole(const struct runtime_stack *stack);
