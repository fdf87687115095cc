#include "prof-record/sources/heap/program.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "prof-record/sources/channel/discovery.h"

/* A silent program's maps are polled, to notice an exec that has dropped the library. */
#define SILENT_MAPS_INTERVAL (2 * SECOND)

/* The size of an address space. Only a ring that the program has written over claims more. */
#define MAX_WEIGHT (UINT64_C(1) << 48)

enum { MAX_KNOWN_THREADS = 16384 };

struct heap_program *heap_program_create(struct heap_listener *listener, int32_t pid, int ring)
{
	struct host *host = listener->host;
	struct heap_ring *mapped = discovery_map_file(ring, sizeof(*mapped));
	struct stat status = { 0 };

	if (!mapped)
		return NULL;
	fstat(ring, &status);

	struct heap_program *program = memory_allocate(1, sizeof(*program));

	*program = (struct heap_program){
		.listener = listener,
		.pid = pid,
		.ring = mapped,
		.ring_inode = status.st_ino,
		.clock_offset = discovery_clock_offset(host, pid),
		.threads = { .host = host, .pid = pid, .inner_pid = procfs_inner_tid(host, pid) },
		.maps = { .host = host, .pid = pid, .queue = listener->queue },
		.is_new = true,
	};
	return program;
}

static void wake_threads(struct heap_ring *ring)
{
	syscall(SYS_futex, &ring->tail, FUTEX_WAKE, INT_MAX, NULL);
}

void heap_program_destroy(struct heap_program *program)
{
	program->ring->is_closed = true;
	wake_threads(program->ring);
	munmap(program->ring, sizeof(*program->ring));
	thread_ids_deinit(&program->threads);
	proc_maps_deinit(&program->maps);
	free(program);
}

static void move_on(struct heap_program *program, int64_t time)
{
	const struct heap_listener *listener = program->listener;

	time = MAX(MIN(time, listener->now), listener->horizon + 1);
	program->time = MAX(program->time, time);
}

static int64_t recorder_time(const struct heap_program *program, int64_t time)
{
	return (int64_t)((uint64_t)time - (uint64_t)program->clock_offset);
}

/*
 * What has happened since the step began is left to the next one, which can put it in order with
 * what other programs have done meanwhile. A time that has not come yet is false.
 */
static bool postpone(const struct heap_program *program, int64_t own_time)
{
	struct heap_listener *listener = program->listener;
	int64_t time = recorder_time(program, own_time);
	bool is_late = time > listener->now && time <= host_now(listener->host);

	listener->has_postponed |= is_late;
	return is_late;
}

static void push_name(const struct heap_program *program, enum observation_type type)
{
	struct task_status status = { 0 };

	procfs_read_status(program->listener->host, program->pid, program->pid, &status);
	queue_push(program->listener->queue, observation_of_name(type, program->time, program->pid,
								 program->pid, status.comm));
}

static void introduce(struct heap_program *program)
{
	push_name(program, program->is_command ? OBSERVED_EXEC : OBSERVED_COMM);
	queue_push(program->listener->queue,
		   observation_of_state(OBSERVED_ATTACH, program->time, program->pid, program->pid,
					STATE_UNKNOWN));
	program->is_new = false;
	program->unmapped_since = program->time++;
}

static void push_release(const struct heap_program *program, uint64_t number, uint64_t weight)
{
	struct observation *release =
		observation_create(OBSERVED_RELEASE, program->time, program->pid, program->pid);

	release->block = (struct observed_block){ number, weight };
	queue_push(program->listener->queue, release);
}

/* Where frees count, one block stands for all that is unreported, and replaces the last such. */
static void push_unreported(struct heap_program *program, uint64_t total)
{
	uint64_t known = program->listener->reports_frees ? 0 : MIN(program->unreported, total);

	if (total == program->unreported)
		return;
	program->unreported = total;
	move_on(program, 0);
	push_release(program, 0, UINT64_MAX);
	queue_push(program->listener->queue,
		   observation_of_gap(program->time, program->pid, program->pid, GAP_LOST,
				      (int64_t)MIN(total - known, MAX_WEIGHT)));
}

/* Releases all blocks, and with them the one that stands for the unreported. */
static void forget(struct heap_program *program, uint64_t unreported)
{
	push_release(program, ALL_BLOCKS, 0);
	if (!program->listener->reports_frees)
		return;
	program->unreported = 0;
	push_unreported(program, unreported);
}

/* The frames are right only if the thread is still waiting when they have been read. */
static struct observation *observe_with_script(struct heap_program *program, int32_t tid,
					       uint32_t timeouts, struct observed_sample sample)
{
	struct heap_listener *listener = program->listener;
	struct process *process = task_table_find_process(listener->tasks, program->pid);

	if (!process)
		return NULL;
	capture_script(&listener->capture, process, task_table_find(listener->tasks, tid), tid,
		       &sample);
	return program->ring->timeouts == timeouts ?
		       observation_of_sample(program->time, program->pid, tid, &sample) :
		       NULL;
}

static void push_sample(struct heap_program *program, struct cursor record)
{
	struct heap_sample head;

	cursor_copy(&record, sizeof(head), &head);
	if (record.failed)
		return;

	int32_t tid = thread_ids_find(&program->threads, head.tid) ?: program->pid;
	struct registers registers = registers_from_sp_and_pc(head.sp, head.pc);
	struct observed_sample sample = {
		.registers = &registers,
		.stack = { head.sp, record.next, cursor_left(&record) },
		.weight = (int64_t)MIN(head.record.weight, MAX_WEIGHT),
		.count = 1,
		.state = STATE_RUNNING,
		.flags = OBSERVED_WHOLE_STACK,
		.block = { .number = head.record.block },
	};

	registers_set(&registers, REGISTER_FP, head.fp);
	head.name[sizeof(head.name) - 1] = '\0';
	if (head.is_renamed)
		queue_push(program->listener->queue,
			   observation_of_name(OBSERVED_COMM, program->time, program->pid, tid,
					       head.name));

	struct observation *observation =
		head.waits ? observe_with_script(program, tid, head.timeouts, sample) : NULL;

	queue_push(program->listener->queue,
		   observation ?: observation_of_sample(program->time, program->pid, tid, &sample));
}

static const uint8_t *next_record(const struct heap_program *program, struct heap_record *record)
{
	const uint8_t *bytes = &program->ring->records[program->position % HEAP_RING_SIZE];

	memcpy(record, bytes, sizeof(*record));
	return bytes;
}

/* Returns false if the program has written over its ring. */
static bool read_record(struct heap_program *program, uint32_t available)
{
	struct heap_record record;
	const uint8_t *bytes = next_record(program, &record);

	if (available > HEAP_RING_SIZE || record.size < sizeof(record) ||
	    record.size > MIN(available, HEAP_MAX_RECORD))
		return false;
	program->position += record.size;
	move_on(program, recorder_time(program, record.time));
	if (program->is_new)
		introduce(program);
	if (!program->unmapped_since && record.type != HEAP_FREE)
		program->unmapped_since = program->listener->horizon;

	push_unreported(program, record.unreported);
	if (record.type == HEAP_SAMPLE)
		push_sample(program, cursor_over(bytes, record.size));
	else if (record.type == HEAP_SYNC)
		program->wants_sync = true;
	else if (record.type == HEAP_FORGET)
		forget(program, record.weight);
	else
		push_release(program, record.block, record.weight);
	return true;
}

void heap_program_drain(struct heap_program *program, bool takes_all)
{
	uint32_t head = program->ring->head;

	program->threads.searches_left = MAX_KNOWN_THREADS;
	if (program->threads.known.count > MAX_KNOWN_THREADS)
		thread_ids_prune(&program->threads);
	while (program->position != head) {
		struct heap_record record;

		next_record(program, &record);
		if (!takes_all && postpone(program, record.time))
			return;
		if (read_record(program, head - program->position))
			continue;
		forget(program, 0);
		program->position = head;
	}

	uint64_t unreported = program->ring->unreported;

	/* If more records have come meanwhile, the total belongs after them. */
	if (program->ring->head == head)
		push_unreported(program, unreported);
}

static void push_exit(const struct heap_program *program, int32_t tid)
{
	queue_push(program->listener->queue,
		   observation_create(OBSERVED_EXIT, program->time, program->pid, tid));
}

/*
 * The end is dated as early as it can have been, so that no successor's blocks meet its own. Only a
 * program that is killed does not tell when that was.
 */
static void end(struct heap_program *program, bool has_exited)
{
	int64_t time = program->ring->ending_time;

	heap_program_drain(program, true);
	move_on(program, time ? recorder_time(program, time) : 0);
	if (program->is_new)
		return;
	if (!has_exited) {
		push_name(program, OBSERVED_EXEC);
		return;
	}
	if (program->ring->is_executing)
		forget(program, 0);
	TABLE_FOR_EACH(entry, &program->threads.known)
		push_exit(program, (int32_t)entry->number);
	push_exit(program, program->pid);
}

bool heap_program_end(struct heap_program *program, bool has_exited, bool is_last)
{
	program->wants_sync = !is_last && postpone(program, program->ring->ending_time);
	if (!program->wants_sync)
		end(program, has_exited);
	return !program->wants_sync;
}

static bool is_running(struct host *host, int32_t pid, int32_t tid)
{
	struct task_status status;

	return procfs_read_status(host, pid, tid, &status) && !status.is_exiting;
}

static bool shows_ring(const struct heap_program *program, const char *maps)
{
	AUTO_FREE char *inode = text_format(" %" PRIu64 " ", program->ring_inode);

	return strstr(maps, inode) && strstr(maps, "/memfd:" HEAP_RING_NAME);
}

bool heap_program_read_maps(struct heap_program *program, bool is_last)
{
	const struct heap_listener *listener = program->listener;
	int32_t pid = program->pid;
	int64_t since = program->unmapped_since;
	bool may_have_ended =
		program->ring->is_executing ||
		recorder_time(program, program->ring->ending_time) > program->maps_read_at;
	bool is_due = since || is_last || may_have_ended ||
		      listener->now - program->maps_read_at >= SILENT_MAPS_INTERVAL;
	bool is_idle = listener->now - program->time >= SILENT_MAPS_INTERVAL;

	/* A server may have hundreds of idle workers, and this question is the cheapest. */
	if (!is_due && is_idle && listener->host->thread_exists(listener->host, pid))
		return true;

	int32_t tid = procfs_live_thread(listener->host, pid);
	SCOPED(buffer) maps = { 0 };

	program->wants_sync = false;
	program->unmapped_since = 0;
	if (!tid)
		return !heap_program_end(program, true, is_last);
	if (!is_due)
		return true;
	program->maps_read_at = listener->now;
	if (program->is_new ||
	    !procfs_read(listener->host, &maps, "/proc/%d/task/%d/maps", pid, tid) || !maps.size)
		return true;

	uint64_t hash = hash_bytes(0, maps.bytes, maps.size);

	if (shows_ring(program, buffer_text(&maps))) {
		if (hash != program->maps_hash)
			proc_maps_parse(&program->maps, buffer_text(&maps), tid,
					since ?: listener->now);
		program->maps_hash = hash;
		return true;
	}
	/* An exit cuts the text short, and the next reading will tell of that. */
	if (!is_running(listener->host, pid, tid))
		return true;
	return !heap_program_end(program, false, is_last);
}

void heap_program_acknowledge(struct heap_program *program)
{
	struct heap_ring *ring = program->ring;
	const struct process *process =
		task_table_find_process(program->listener->tasks, program->pid);

	if (ring->tail == program->position)
		return;
	ring->reads_scripts = process && process_runtime_captures(&process->runtime);
	ring->is_stalled = false;
	ring->tail = program->position;
	wake_threads(ring);
}
