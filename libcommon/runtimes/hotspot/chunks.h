/*
 * Copies the frozen frames of a mounted virtual thread, which lie in StackChunk objects. That must
 * be done at the instant of a sample, so it reads as little as it can.
 */
#pragma once

#include "runtimes/hotspot/jvm.h"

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

/* Stacks are walked on another thread meanwhile, so this has its own `jvm` and cache of memory. */
struct chunk_reader {
	struct jvm jvm;
	struct target_memory memory;
	uint64_t offsets[CHUNK_FIELD_COUNT]; /* 0 until they are found */
};

/* `jvm` has been initialized, and has read nothing yet. */
void chunk_reader_init(struct chunk_reader *reader, const struct jvm *jvm);
void chunk_reader_deinit(struct chunk_reader *reader);

/*
 * Appends the chunks of the virtual thread that `thread` carries, the innermost first. Each has a
 * 64-bit size, and then that many bytes: a saved fp, a return address, and the frames.
 */
void chunk_reader_copy(struct chunk_reader *reader, const struct runtime_thread *thread,
		       struct buffer *copy);
