/*
 * An isolate knows the frames where its thread has entered JavaScript, and where it has left that
 * for C++. They lead to the stack of a thread whose registers cannot be had.
 */
#include "arch/x86_64/registers.h"
#include "runtimes/v8/frame.h"

/* On x86-64, the root is in r13 while JavaScript runs, and is this far into the isolate. */
enum { ROOT_REGISTER = X86_R13, ROOT_BIAS = 128 };
enum { ENTRY_MARKER = 2, MAX_STACK_SIZE = 16 << 20, MAX_SEARCHED_WORDS = 256 };

/* The frame pointer of the outermost entry, or 0 if `root` is no isolate's or none is active. */
static uint64_t entry_frame(struct v8 *v8, uint64_t root)
{
	struct target_memory *memory = v8->runtime.memory;
	uint64_t fp = target_u64(memory, root + v8->layout.version.root_entry_frame);

	return fp && target_u64(memory, fp + (uint64_t)v8->layout.frame_context) == ENTRY_MARKER ?
		       fp :
		       0;
}

static bool is_root_for(struct v8 *v8, uint64_t root, uint64_t sp)
{
	bool is_on_stack = root - sp < MAX_STACK_SIZE;

	return root % 8 == 0 && root > UINT16_MAX && !is_on_stack &&
	       entry_frame(v8, root) - sp < MAX_STACK_SIZE;
}

void v8_learn_isolate(struct v8 *v8, const struct runtime_thread *thread)
{
	if (v8->runtime.arch->machine != EM_X86_64 ||
	    table_get_number(&v8->runtime.threads, (uint32_t)thread->tid))
		return;

	uint64_t sp = registers_sp(thread->registers);
	uint64_t root = runtime_register(thread->registers, ROOT_REGISTER);
	struct cursor words = stack_copy_at(thread->stack, sp);

	/* Nearly every function of V8's C++ has the isolate. */
	for (size_t i = 0; !is_root_for(v8, root, sp); i++) {
		if (i == MAX_SEARCHED_WORDS)
			return;
		root = cursor_u64(&words) + ROOT_BIAS;
	}
	table_put_number(&v8->runtime.threads, (uint32_t)thread->tid, root);
}

struct address_range v8_find_exited_frames(struct v8 *v8, int32_t tid)
{
	uint64_t root = table_get_number(&v8->runtime.threads, (uint32_t)tid);

	if (!root)
		return (struct address_range){ 0 };
	return (struct address_range){ target_u64(v8->runtime.memory,
						  root + v8->layout.version.root_exit_frame),
				       entry_frame(v8, root) };
}
