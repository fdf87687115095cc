/* Makes one stack of a native walk and the frames of a runtime. */
#pragma once

#include "runtimes/runtime.h"

/* One of the two is NULL. */
struct joined_frame {
	const struct walked_frame *native;
	const struct runtime_frame *script;
};

/* Serves one sample after another. Set `name_function`, and zero the rest. */
struct runtime_join {
	/* The symbol of a frame, or NULL. The caller frees it. */
	char *(*name_function)(const struct walked_frame *frame);

	/* The result, leaf first. It points into the walk, and into this structure. */
	struct joined_frame *items;
	size_t count;
	size_t capacity;
	bool is_truncated;

	struct walk_hook hook;
	struct runtime *runtime;
	struct runtime_thread thread;
	struct runtime_stack stack;
	/* For each walked frame, how many frames `stack` had before the runtime stepped over it. */
	LIST_OF(size_t) marks;
};

void runtime_join_deinit(struct runtime_join *join);

/*
 * Starts on a sample of `thread`, with the frames that were `captured` for it, which may be none.
 * Returns the hook for its walk, or NULL if it needs none.
 */
struct walk_hook *runtime_join_begin(struct runtime_join *join, struct runtime *runtime,
				     const struct runtime_thread *thread,
				     const struct runtime_stack *captured);

/* Loads the runtime's symbols, which is slow once, so that nobody need hold a lock for that. */
void runtime_join_prepare(struct runtime_join *join, const struct walk *walk);

/*
 * Sets the result. Unless it `keeps_native`, it leaves out the runtime's own native frames and
 * those that started the program, but for a marker where it does work of its own or waits for a
 * lock. A stack in which the program has no frame is left whole.
 */
void runtime_join_finish(struct runtime_join *join, const struct walk *walk, bool keeps_native);
