#include "runtimes/thread_id.h"

/* A pthread_t points to the C library's `struct pthread`. These are the offsets of its `tid`. */
enum {
	GLIBC_X86_64_TID = 720,
	GLIBC_AARCH64_TID = 208,
	MUSL_X86_64_TID = 48,
	MUSL_AARCH64_TID = 32,
};

bool pthread_has_tid(const struct runtime *runtime, uint64_t pthread, int32_t tid)
{
	struct target_memory *memory = runtime->memory;
	bool is_x86 = runtime->machine == EM_X86_64;
	bool had_failed = memory->failed;
	uint32_t glibc =
		target_u32(memory, pthread + (is_x86 ? GLIBC_X86_64_TID : GLIBC_AARCH64_TID));
	bool is_same = glibc == (uint32_t)tid ||
		       (target_u64(memory, pthread) == pthread &&
			target_u32(memory, pthread + (is_x86 ? MUSL_X86_64_TID :
							       MUSL_AARCH64_TID)) == (uint32_t)tid);

	memory->failed = had_failed;
	return is_same;
}
