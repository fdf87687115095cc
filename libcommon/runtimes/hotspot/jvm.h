/* What is known of a running JVM, and its list of threads. */
#pragma once

#include "arch/arch.h"
#include "runtimes/frame_cache.h"
#include "runtimes/hotspot/code_cache.h"

struct jvm {
	const struct arch *arch;
	struct vm_structs vm;
	struct code_cache code_cache;
	struct frame_cache frame_cache;
	struct table threads; /* from a thread's id to its JavaThread, as last seen */
	/* From a pc in a StubRoutines blob, which is never freed, to a term for its frame pointer.
	 */
	struct table routine_frames;
	struct arena arena;
};

/* `jvm` is zeroed, and must not move. */
MUST_CHECK struct error *jvm_init(struct jvm *jvm, struct runtime_image *image);
void jvm_deinit(struct jvm *jvm);

/* Reads the tables, once the JVM has started. Returns whether they can be used. */
bool jvm_is_ready(struct jvm *jvm, struct target_memory *memory, struct error **refusal);

/* A place in the list of threads. A zeroed one is before the first. */
struct thread_cursor {
	size_t index;
	uint64_t thread; /* a JavaThread */
};

/* Returns false past the last. */
bool jvm_next_thread(const struct vm_structs *vm, struct thread_cursor *cursor);

bool jvm_thread_has_on_stack(const struct vm_structs *vm, uint64_t thread, uint64_t address);

/* The JavaThread on whose stack `sp` lies, or 0. `tid` only serves to remember it. */
uint64_t jvm_thread_of_stack(struct jvm *jvm, int32_t tid, uint64_t sp);
