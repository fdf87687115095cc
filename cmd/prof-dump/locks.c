#include "prof-dump/locks.h"

#include <inttypes.h>
#include <linux/futex.h>

#include "stream/wait_labels.h"

enum { MAX_TID = 1 << 22, FUTEX_LOCK_PI_MONOTONIC = 13 /* FUTEX_LOCK_PI2, from Linux 5.14 */ };

/* How far a thread's descriptor reaches from the address that marks the top of its stack. */
enum { DESCRIPTOR_SIZE = 4096 };

struct futex_call {
	uint64_t address;
	int command;
	bool is_private;
	uint32_t expected;
	bool has_timeout;
};

/* pthread_mutex_t, as glibc has had it on 64-bit processors from the start. */
struct glibc_mutex {
	uint32_t word;
	uint32_t count; /* of a recursive one */
	uint32_t owner;
	uint32_t users;
	uint32_t kind;
	uint32_t spins;
	uint64_t robust_list[2];
};

enum {
	KIND_TYPE = 3,
	KIND_RECURSIVE = 1,
	KIND_ROBUST = 16,
	KIND_INHERITS_PRIORITY = 32,
	KIND_SHARED = 128,
	KIND_ELISION = 256 | 512,
};

enum { WORD_LOCKED = 1, WORD_CONTENDED = 2 };

/* A robust mutex, and one that inherits priority, has its owner in its futex word too. */
static bool is_held_with_tid(const struct glibc_mutex *mutex, const struct futex_call *call)
{
	uint32_t known = KIND_TYPE | KIND_ROBUST | KIND_INHERITS_PRIORITY | KIND_SHARED;
	bool waits_for_kernel =
		call->command == FUTEX_LOCK_PI || call->command == FUTEX_LOCK_PI_MONOTONIC;

	return mutex->kind & (waits_for_kernel ? KIND_INHERITS_PRIORITY : KIND_ROBUST) &&
	       !(mutex->kind & ~known) && (mutex->word & FUTEX_TID_MASK) == mutex->owner;
}

/*
 * Other locks have the same futex word, so every field must fit. Rust's waits by FUTEX_WAIT_BITSET,
 * which glibc uses for such a mutex only with a timeout.
 */
static bool is_held_plainly(const struct glibc_mutex *mutex, const struct futex_call *call)
{
	uint32_t known = KIND_TYPE | KIND_SHARED | KIND_ELISION;

	return call->command == (call->has_timeout ? FUTEX_WAIT_BITSET : FUTEX_WAIT) &&
	       call->expected == WORD_CONTENDED &&
	       (mutex->word == WORD_LOCKED || mutex->word == WORD_CONTENDED) &&
	       !(mutex->kind & ~known) && call->is_private == !(mutex->kind & KIND_SHARED) &&
	       (mutex->count != 0) == ((mutex->kind & KIND_TYPE) == KIND_RECURSIVE) &&
	       !mutex->robust_list[0] && !mutex->robust_list[1];
}

/* A live process may have started or ended the thread since its threads were listed. */
static bool has_ended(const struct dump *dump, int32_t inner_tid)
{
	const struct dumped_thread *known = table_get(&dump->by_inner_tid, (uint32_t)inner_tid);
	struct task_status status;

	if (procfs_read_status(dump->host, dump->pid, known ? known->tid : inner_tid, &status))
		return status.is_exiting;
	return !known;
}

static bool find_mutex(const struct dump *dump, const struct futex_call *call,
		       struct lock_wait *wait)
{
	struct glibc_mutex mutex;

	if (!memory_source_copy(&dump->process->runtime.source, call->address, &mutex,
				sizeof(mutex)) ||
	    !mutex.owner || mutex.owner > MAX_TID || !mutex.users || mutex.users > MAX_TID ||
	    !(is_held_plainly(&mutex, call) || is_held_with_tid(&mutex, call)))
		return false;
	snprintf(wait->lock, sizeof(wait->lock), "mutex 0x%" PRIx64, call->address);
	wait->holder = (int32_t)mutex.owner;
	wait->is_abandoned = call->is_private && has_ended(dump, wait->holder);
	return true;
}

/* pthread_join() waits for the kernel to clear the tid in the other thread's descriptor. */
static bool find_join(const struct dump *dump, const struct futex_call *call,
		      struct lock_wait *wait)
{
	const struct dumped_thread *joined = table_get(&dump->by_inner_tid, call->expected);

	if (!joined || call->is_private)
		return false;

	uint64_t top = dump->host->find_stack_top(dump->host, joined->tid);

	if (call->address - top + DESCRIPTOR_SIZE >= 2 * (uint64_t)DESCRIPTOR_SIZE)
		return false;
	*wait = (struct lock_wait){ .lock = LOCK_JOIN, .holder = joined->inner_tid };
	return true;
}

static bool find_runtime_lock(const struct dump *dump, const struct dumped_thread *thread,
			      struct lock_wait *wait)
{
	struct runtime *runtime = dump->process->runtime.runtime;

	if (!runtime || !runtime->kind->find_lock)
		return false;
	target_memory_forget(runtime->memory);
	return runtime->kind->find_lock(runtime, thread->inner_tid, wait);
}

/* After a stop, a wait with a timeout goes on as restart_syscall, with the same registers. */
static bool read_futex_wait(const struct arch *arch, const struct blocked_syscall *call,
			    struct futex_call *futex)
{
	const char *name = arch_syscall_name(arch, call->syscall);
	const uint64_t *arguments = call->arguments;

	*futex = (struct futex_call){ arguments[0], (int)arguments[1] & FUTEX_CMD_MASK,
				      arguments[1] & FUTEX_PRIVATE_FLAG, (uint32_t)arguments[2],
				      arguments[3] };
	return name && (!strcmp(name, "futex") || !strcmp(name, "restart_syscall")) &&
	       futex->command != FUTEX_WAKE;
}

struct lock_wait find_lock_wait(const struct dump *dump, const struct dumped_thread *thread,
				const struct blocked_syscall *call)
{
	struct futex_call futex;
	struct lock_wait wait = { 0 };
	bool in_futex = call && read_futex_wait(dump->host->arch, call, &futex);
	bool is_found =
		(in_futex && (find_mutex(dump, &futex, &wait) || find_join(dump, &futex, &wait))) ||
		find_runtime_lock(dump, thread, &wait);

	/* Outside futex(2), only a wait that the runtime knows to be endless is sure to go on. */
	wait.is_endless |= in_futex && !futex.has_timeout;
	return is_found && (in_futex || wait.is_endless) ? wait : (struct lock_wait){ 0 };
}
