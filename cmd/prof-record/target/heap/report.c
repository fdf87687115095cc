#include "prof-record/target/heap/report.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "prof-record/target/heap/kernel.h"
#include "prof-record/target/heap/link.h"
#include "prof-record/target/heap/mappings.h"
#include "prof-record/target/heap/python.h"

typedef uint64_t stack_chunk __attribute__((vector_size(16), aligned(8), may_alias));

/* The kernel zeroes it in the child of a fork, which thus begins with no blocks and no ring. */
static struct program {
	pthread_mutex_t lock;
	struct link link;
	struct block_table blocks;
	struct mapping_list mappings;
	uint64_t held;		 /* the weight of those */
	uint64_t last_forgotten; /* the last block before a HEAP_FORGET */
	pid_t pid;		 /* or 0 until fork() or a link has told it */
} * _Atomic program;

static uint32_t links_opened;
static uintptr_t first_stack_top;

static __thread struct {
	bool has_lock;
	uint32_t link; /* that the next two are for */
	int32_t tid;
	char name[16];
	uintptr_t readable_stack; /* from here to its top */
	uintptr_t latest_block;	  /* inverted, or a leak checker would find it still in reach */
} thread;

/* The period sends the first allocation the slow way, on which it comes to report_start(). */
struct heap_request heap_request = { .period = 1 };
_Atomic uint64_t report_last_block;
atomic_bool report_has_new_code;

static int hex_digit(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

/* Of threads that come at once, one wins. */
static void create_program(void)
{
	if (!program)
		atomic_compare_exchange_strong(
			&program, &(struct program *){ NULL },
			kernel_map(NULL, sizeof(*program), -1, MADV_WIPEONFORK));
	if (!program)
		heap_request.period = 0;
}

void report_start(void)
{
	const char *text = getenv(HEAP_VARIABLE);
	uint8_t bytes[sizeof(heap_request)] = { 0 };

	if (heap_request.serial)
		return;
	/* This is the first call. */
	if (!first_stack_top)
		kernel_count_filters();
	first_stack_top = getauxval(AT_RANDOM);
	/* Unless the program has replaced it, the environment lies nearer to the frames. */
	if ((uintptr_t)environ > (uintptr_t)bytes && (uintptr_t)environ < first_stack_top)
		first_stack_top = (uintptr_t)environ;
	if (text && strlen(text) == 2 * sizeof(bytes) && !getauxval(AT_SECURE))
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] =
				(uint8_t)(hex_digit(text[2 * i]) * 16 + hex_digit(text[2 * i + 1]));
	if (memcmp(bytes, HEAP_MAGIC, sizeof(HEAP_MAGIC)) == 0)
		memcpy(&heap_request, bytes, sizeof(bytes));
	else
		heap_request.period = 0;
	/* Behind an unknown filter, it waits for a request that the recorder writes in. */
	if (kernel_filter_count > heap_request.safe_filters)
		heap_request.period = 0;
	else
		create_program();
}

/* Has the recorder count all blocks as lost, so that none that is freed shows as a leak. */
static void forget_blocks(void)
{
	if (!program->link.request.reports_frees || program->last_forgotten == report_last_block)
		return;
	program->last_forgotten = report_last_block;
	/* The record goes first, or the recorder could count a block both as held and as lost. */
	link_write(&program->link,
		   (struct heap_record){ .type = HEAP_FORGET, .weight = program->held });
	program->link.ring->unreported = program->held;
}

static void drop_blocks(void)
{
	forget_blocks();
	block_table_deinit(&program->blocks);
	mapping_list_deinit(&program->mappings);
	program->held = 0;
}

/* Leaves a recorder that has gone or has been replaced, and if `may_open` joins a new one. */
static void follow_request(bool may_open)
{
	struct link *link = &program->link;
	bool is_replaced = link->request.serial != heap_request.serial;

	if (link->is_open && (link->ring->is_closed || is_replaced)) {
		drop_blocks();
		link_close(link);
		if (!is_replaced)
			heap_request.period = 0;
	}
	if (link->is_open || !may_open || !heap_request.period || !kernel_may_be_called())
		return;
	/* The child of a vfork() has its parent's memory, and must leave the link to the parent. */
	if (program->pid && program->pid != getpid())
		return;
	program->pid = getpid();
	report_has_new_code = true;
	if (link_open(link, &heap_request))
		links_opened++;
	else
		heap_request.period = 0;
}

struct guard {
	int saved_errno;
	bool has_lock;
	bool is_linked;
};

/* A signal handler that has interrupted this library does not get the lock. */
static struct guard lock_program(bool may_open)
{
	struct guard guard = { .saved_errno = errno };

	if (may_open && heap_request.period)
		create_program();
	guard.has_lock = program && !thread.has_lock;
	if (!guard.has_lock)
		return guard;
	thread.has_lock = true;
	pthread_mutex_lock(&program->lock);
	if (kernel_is_forbidden)
		return guard;
	follow_request(may_open);
	guard.is_linked = program->link.is_open && !python_has_ended();
	return guard;
}

/* The ring stays, so that the recorder does not take this for an exec. */
static void give_up(void)
{
	link_tell_unseen(HEAP_FILTERED, program_invocation_short_name);
	if (program->link.is_open)
		drop_blocks();
	heap_request.period = 0;
}

static void guard_deinit(struct guard *guard)
{
	if (guard->has_lock && kernel_is_forbidden)
		give_up();
	if (guard->has_lock) {
		pthread_mutex_unlock(&program->lock);
		thread.has_lock = guard->has_lock = false;
	}
	errno = guard->saved_errno;
}

void report_program(void)
{
	memcpy(heap_request.magic, HEAP_MAGIC, sizeof(HEAP_MAGIC));

	SCOPED(guard) guard = lock_program(true);

	/* The recorder tells of its command even if that has no sample. */
	if (guard.is_linked && getppid() == heap_request.recorder)
		link_sync(&program->link);
}

void report_sync(void)
{
	SCOPED(guard) guard = lock_program(false);

	if (guard.is_linked && program->link.ring->head != program->link.synced)
		link_sync(&program->link);
}

/* The child of vfork() has its parent's ring. */
void report_exec(bool is_executing)
{
	if (program && program->link.ring && program->pid == KERNEL_CALL(SYS_getpid))
		program->link.ring->is_executing = is_executing;
}

void report_kill(void)
{
	SCOPED(guard) guard = lock_program(false);

	if (guard.is_linked && program->link.request.reports_frees)
		link_sync(&program->link);
}

void report_ending(void)
{
	if (program && program->link.ring && !kernel_is_forbidden)
		program->link.ring->ending_time = clock_now();
}

void report_forked(void)
{
	if (program && !kernel_is_forbidden)
		program->pid = getpid();
}

void report_filter(void)
{
	SCOPED(guard) guard = lock_program(false);

	if (guard.is_linked) {
		drop_blocks();
		link_sync(&program->link);
	}
	kernel_is_forbidden = true;
}

/* Takes a block, or a part of a mapping, off what is held. */
static void release(struct block block)
{
	struct heap_record record = { .type = HEAP_FREE,
				      .block = block.number,
				      .weight = block.weight };

	if (!program->link.request.reports_frees)
		return;
	program->held -= block.weight;
	if (!block.is_reported || block.number <= program->last_forgotten)
		program->link.ring->unreported -= block.weight;
	else if (!link_write(&program->link, record))
		forget_blocks();
}

static void remove_block(uintptr_t address, uint64_t last)
{
	struct block *block = block_table_find(&program->blocks, address);

	if (!block || block->number > last)
		return;
	release(*block);
	block_table_remove(&program->blocks, block);
}

static void remove_mappings(uintptr_t start, size_t length, uint64_t last)
{
	struct block part;

	if (!length || !program->mappings.count)
		return;
	if (!mapping_list_reserve(&program->mappings)) {
		forget_blocks();
		return;
	}
	while (mapping_list_cut(&program->mappings, start, start + length, last, &part))
		release(part);
}

void report_free(const void *block, uint64_t last)
{
	SCOPED(guard) guard = lock_program(false);

	if (guard.is_linked)
		remove_block((uintptr_t)block, last);
}

bool report_unmapping(const void *start, size_t length, uint64_t last)
{
	SCOPED(guard) guard = lock_program(false);
	bool was_counted =
		guard.is_linked && mapping_list_holds(&program->mappings, (uintptr_t)start);

	if (guard.is_linked)
		remove_mappings((uintptr_t)start, length, last);
	return was_counted;
}

/* The C library puts a thread's own data above its stack, but for the first thread. */
static size_t measure_stack(uintptr_t sp)
{
	uintptr_t own_data = MIN((uintptr_t)pthread_self(), (uintptr_t)&thread);

	return ((own_data > sp ? own_data : first_stack_top) - sp) & -sizeof(stack_chunk);
}

/*
 * A coroutine's stack ends nobody knows where, so the kernel makes the copy, until that has shown
 * that all up to the thread's top can be read. Returns how much was copied.
 */
static size_t copy_stack(void *copy, uintptr_t sp, size_t depth)
{
	struct iovec here = { copy, MIN(depth, HEAP_MAX_STACK) };
	struct iovec there = { (void *)sp, here.iov_len }; /* NOLINT(performance-no-int-to-ptr) */

	if (thread.readable_stack && sp >= thread.readable_stack && depth <= HEAP_MAX_STACK) {
		/* AddressSanitizer's memcpy() would object to what lies between the variables. */
		for (size_t i = 0; i < depth / sizeof(stack_chunk); i++)
			((stack_chunk *)copy)[i] = ((volatile stack_chunk *)there.iov_base)[i];
		return depth;
	}

	long size = KERNEL_CALL(SYS_process_vm_readv, thread.tid, &here, 1L, &there, 1L, 0L);

	/* No guard page lies below the first thread's data, so what is there now may go. */
	if (size == (long)depth && (sp > (uintptr_t)&thread || thread.tid != getpid()))
		thread.readable_stack = sp;
	return size < 0 ? 0 : (size_t)size & -sizeof(stack_chunk);
}

static void describe_thread(struct heap_sample *sample)
{
	KERNEL_CALL(SYS_prctl, PR_GET_NAME, sample->name, 0L, 0L, 0L);
	sample->is_renamed = thread.link != links_opened ||
			     memcmp(sample->name, thread.name, sizeof(thread.name)) != 0;
	memcpy(thread.name, sample->name, sizeof(thread.name));
	if (thread.link != links_opened)
		thread.tid = (int32_t)KERNEL_CALL(SYS_gettid);
	thread.link = links_opened;
	sample->tid = thread.tid;
}

/* Completes the sample with the thread and its stack. Returns whether it was written. */
static __attribute__((noinline)) bool write_sample(struct heap_sample *sample)
{
	/* This frame then holds all the registers that the callers rely on. */
	__builtin_unwind_init();
	sample->fp = (uintptr_t)__builtin_frame_address(0);
#ifdef __x86_64__
	__asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1" : "=r"(sample->pc), "=r"(sample->sp));
#elif defined(__aarch64__)
	__asm__ volatile("adr %0, .; mov %1, sp" : "=r"(sample->pc), "=r"(sample->sp));
#endif

	struct link *link = &program->link;
	size_t depth = measure_stack(sample->sp);
	struct heap_sample *place = link_reserve(
		link, HEAP_SAMPLE, (uint32_t)(sizeof(*sample) + MIN(depth, HEAP_MAX_STACK)));

	if (!place)
		return false;
	describe_thread(sample);
	if (kernel_is_forbidden)
		return false;
	sample->record.size =
		(uint32_t)(sizeof(*sample) + copy_stack(place + 1, sample->sp, depth));
	sample->timeouts = link->ring->timeouts;
	sample->waits = link->ring->reads_scripts;
	*place = *sample;
	link_commit(link, &place->record);
	return true;
}

/* Drops the lock, so that other threads can go on while this one has its script read. */
static void add_block(struct guard *guard, uintptr_t address, size_t length, uint64_t weight)
{
	struct link *link = &program->link;
	bool is_kept = link->request.reports_frees || length;
	struct heap_sample sample = { .record = { .type = HEAP_SAMPLE, .weight = weight } };

	if (weight && report_has_new_code && atomic_exchange(&report_has_new_code, false))
		link_sync(link);
	/* An older block at this address is dropped, since its free may have bypassed the hooks. */
	if (length)
		remove_mappings(address, length, report_last_block);
	else
		remove_block(address, report_last_block);
	sample.record.block = ++report_last_block;

	bool has_slot = is_kept && (length ? mapping_list_reserve(&program->mappings) :
					     block_table_reserve(&program->blocks));
	bool is_reported = weight && has_slot == is_kept && write_sample(&sample);
	struct block block = { address, sample.record.block, weight, length, is_reported };

	if (has_slot && length)
		mapping_list_add(&program->mappings, block);
	else if (has_slot)
		block_table_add(&program->blocks, block);
	if (!is_reported)
		link->ring->unreported += weight;
	program->held += weight;
	if (!sample.waits)
		return;

	struct link copy = *link;
	uint32_t head = link->ring->head;

	guard_deinit(guard);
	link_await(&copy, head);
}

void report_block(const void *block, uint64_t weight)
{
	SCOPED(guard) guard = lock_program(true);

	thread.latest_block = ~(uintptr_t)block;
	if (guard.is_linked)
		add_block(&guard, (uintptr_t)block, 0, weight);
}

void report_mapping(const void *start, size_t length, uint64_t weight)
{
	SCOPED(guard) guard = lock_program(true);

	if (guard.is_linked)
		add_block(&guard, (uintptr_t)start, length, weight);
}

void report_reuse(const void *block)
{
	if (~(uintptr_t)block == thread.latest_block) {
		thread.latest_block = 0;
		return;
	}

	SCOPED(guard) guard = lock_program(false);
	const struct block *known =
		guard.is_linked ? block_table_find(&program->blocks, (uintptr_t)block) : NULL;

	if (known)
		add_block(&guard, (uintptr_t)block, 0, known->weight);
}
