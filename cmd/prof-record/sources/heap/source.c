/*
 * The source of allocations and frees, which the heap library samples inside the targets.
 *
 * It needs no perf events, so it learns of mappings from /proc. That is too dear for each sample,
 * so records are queued as they come, and the horizon passes them only once the maps have been
 * read.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "host/permissions.h"
#include "prof-record/host/launch.h"
#include "prof-record/sources/channel/discovery.h"
#include "prof-record/sources/channel/invitation.h"
#include "prof-record/sources/heap/blind_spots.h"
#include "prof-record/sources/heap/program.h"
#include "prof-record/sources/heap/request.h"
#include "prof-record/sources/heap/seccomp.h"
#include "prof-record/sources/source.h"

#define MAPS_INTERVAL (100 * MILLISECOND)

enum {
	SEARCH_PARTS = 500, /* searching takes one part in so many of the time */
	MESSAGES_A_STEP = 1024,
	/* In percent: from when the queue is emptied at once, and when it is given no more. */
	URGENT_FULLNESS = 10,
	MAX_FULLNESS = 50,
	FEW_SAMPLES = 100,
	ENOUGH_SAMPLES = 1000,
};

struct heap_source {
	struct observation_source source;
	const struct source_setup *setup;
	struct process_model *model;
	struct heap_listener listener;
	struct heap_request request;
	int listening;
	LIST_OF(struct heap_program *) programs;
	struct heap_program *waiting; /* has come since the step began, by an exec; or NULL */
	size_t turn;		      /* of the program that is drained next */
	bool awaits_command;	      /* that was launched, and has not spoken yet */
	bool was_held_up;	      /* so long that a program gave up waiting for it */
	bool has_attached;	      /* to a running process that has the library */
	bool has_heard;		      /* from any program */
	struct process_search search;
	struct id_list lacking; /* the processes that had no library at the last search */
	struct id_list lacked;	/* during a search: the same of the one before */
	struct blind_spots blind_spots;
};

static struct heap_source *heap_of(const struct observation_source *source)
{
	return CONTAINER_OF(source, struct heap_source, source);
}

/* Returns the count of programs if the process has none. */
static size_t find_program(const struct heap_source *heap, int32_t pid)
{
	size_t index = 0;

	while (index < heap->programs.count && heap->programs.items[index]->pid != pid)
		index++;
	return index;
}

static void remove_program(struct heap_source *heap, size_t index)
{
	blind_spots_read_ring(&heap->blind_spots, heap->programs.items[index]->ring);
	heap_program_destroy(heap->programs.items[index]);
	heap->programs.items[index] = heap->programs.items[--heap->programs.count];
}

static void examine(struct heap_source *heap, int32_t pid, bool has_library)
{
	AUTO_FREE char *path = text_format("/proc/%d/exe", pid);

	blind_spots_examine(&heap->blind_spots, path, has_library);
}

static void add_program(struct heap_source *heap, struct heap_program *program)
{
	if (!program)
		return;

	int32_t pid = program->pid;
	size_t index = find_program(heap, pid);

	if (index < heap->programs.count) {
		if (!heap_program_end(heap->programs.items[index], false,
				      heap->source.is_stopping)) {
			heap->waiting = program;
			return;
		}
		program->time = heap->programs.items[index]->time;
		remove_program(heap, index);
	}
	program->is_command = heap->awaits_command && pid == heap->setup->targets->pids.items[0];
	heap->awaits_command &= !program->is_command;
	heap->has_heard = true;
	heap->was_held_up |= program->ring->timeouts > 0;
	*PUSH(&heap->programs) = program;
	examine(heap, pid, true);
}

static void receive(struct heap_source *heap)
{
	add_program(heap, TAKE(heap->waiting));
	for (size_t i = 0; i < MESSAGES_A_STEP && !heap->waiting; i++) {
		AUTO_CLOSE int ring = -1;
		int32_t pid = discovery_receive(heap->listening, &heap->request.invitation, &ring);

		if (!pid)
			return;
		if (pid > 0)
			add_program(heap, heap_program_create(&heap->listener, pid, ring));
	}
}

/* As heap_request_deliver(), and notes a process that has the library but cannot answer. */
static int ask(struct heap_source *heap, int32_t pid)
{
	int code = heap_request_deliver(&heap->request, pid);
	struct task_status status;

	if ((code != ENOTSUP && code != EBUSY && code != ETIMEDOUT) ||
	    !procfs_read_status(heap->setup->host, pid, pid, &status))
		return code;
	if (code == EBUSY)
		blind_spots_add(&heap->blind_spots, HEAP_BUSY, status.comm);
	else
		blind_spots_add(&heap->blind_spots,
				code == ENOTSUP ? HEAP_FILTERED : HEAP_UNREACHABLE, status.comm);
	return code;
}

/* Asks a process that has not spoken. One that is starting has no library for a moment. */
static void search_process(void *context, int32_t pid)
{
	struct heap_source *heap = context;
	struct task_status status;

	if (find_program(heap, pid) < heap->programs.count || ask(heap, pid) != ENOENT ||
	    !procfs_read_status(heap->setup->host, pid, pid, &status) || status.is_fresh_fork)
		return;
	*PUSH(&heap->lacking) = pid;
	if (id_list_has(&heap->lacked, pid))
		examine(heap, pid, false);
}

static void search(struct heap_source *heap)
{
	heap->lacked = heap->lacking;
	heap->lacking = (struct id_list){ 0 };
	process_search_run(&heap->search, SEARCH_PARTS, search_process, heap);
	id_list_deinit(&heap->lacked);
}

/* Returns false if the queue had no room for all programs' records. */
static bool drain(struct heap_source *heap)
{
	for (size_t i = 0; i < heap->programs.count; i++) {
		if (queue_fullness(heap->setup->queue) > MAX_FULLNESS)
			return false;
		heap_program_drain(heap->programs.items[heap->turn++ % heap->programs.count],
				   heap->source.is_stopping);
	}
	return true;
}

static bool are_maps_due(const struct heap_source *heap, int64_t now)
{
	int64_t last = heap->source.horizon;
	int64_t due = MIN(last + MAPS_INTERVAL, process_model_deadline(heap->model, last));

	for (size_t i = 0; i < heap->programs.count; i++)
		if (heap->programs.items[i]->wants_sync)
			return true;
	return heap->source.is_stopping || now >= due ||
	       queue_fullness(heap->setup->queue) >= URGENT_FULLNESS;
}

static void read_maps(struct heap_source *heap)
{
	for (size_t i = heap->programs.count; i--;) {
		struct heap_program *program = heap->programs.items[i];
		const struct process *process =
			task_table_find_process(heap->listener.tasks, program->pid);

		if (process && process->runtime.kind)
			blind_spots_add_runtime(&heap->blind_spots, process->runtime.kind->name);
		if (!heap_program_read_maps(program, heap->source.is_stopping))
			remove_program(heap, i);
	}
	if (!heap->programs.count)
		procfs_keep_live(heap->setup->host, &heap->search.pids);
	heap->source.horizon = heap->listener.horizon = heap->listener.now;
}

static struct error *step(struct observation_source *source, int64_t now)
{
	struct heap_source *heap = heap_of(source);

	heap->listener.now = now;
	heap->listener.has_postponed = false;
	receive(heap);

	bool is_drained = drain(heap);

	if (are_maps_due(heap, now)) {
		if (now >= heap->search.next && !source->is_stopping)
			search(heap);
		read_maps(heap);
	}
	is_drained &= !heap->listener.has_postponed;
	source->has_ended = is_drained && (source->is_stopping ||
					   (!heap->search.pids.count && !heap->programs.count));
	source->wakeup =
		wakeup_on(heap->listening, is_drained ? source->horizon + MAPS_INTERVAL : now);
	return NULL;
}

static void follow_up(struct observation_source *source)
{
	struct heap_source *heap = heap_of(source);

	for (size_t i = 0; i < heap->programs.count; i++)
		heap_program_acknowledge(heap->programs.items[i]);
}

static void start(struct observation_source *source, struct process_model *model)
{
	heap_of(source)->model = model;
	heap_of(source)->listener.tasks = process_model_tasks(model);
}

static void summarize(const struct observation_source *source, const struct totals *totals)
{
	static const char *const meanings[] = { [HEAP_ALLOCATED] = "allocated",
						[HEAP_AT_END] = "held at the end",
						[HEAP_AT_PEAK] = "held at the peak" };
	struct heap_source *heap = heap_of(source);
	const struct record_options *options = heap->setup->options;
	uint64_t period = MAX(totals->weight, options->period) / ENOUGH_SAMPLES + 1;
	SCOPED(buffer) total = { 0 };

	if (heap->awaits_command) {
		AUTO_FREE char *path = launch_find_program(options->command[0]);

		blind_spots_examine(&heap->blind_spots, path ?: "", false);
	}
	for (size_t i = 0; i < heap->programs.count; i++)
		blind_spots_read_ring(&heap->blind_spots, heap->programs.items[i]->ring);
	blind_spots_summarize(&heap->blind_spots);

	bool was_cut_off = heap->blind_spots.programs[HEAP_FILTERED] ||
			   heap->blind_spots.programs[HEAP_UNREACHABLE];

	if (totals->lost && !was_cut_off)
		cli_notice("the recorder or its reader fell behind; a higher --period loses less");
	if (heap->was_held_up)
		cli_notice(
			"the recorder was held up, and may have missed processes that began then");
	if (!heap->has_heard && !heap->awaits_command && !was_cut_off)
		cli_notice("the targets have allocated nothing");
	if (!heap->has_heard || options->rotation)
		return;
	quantity_add_weight(&total, (double)totals->weight, UNIT_BYTES);
	cli_notice("%s %s", buffer_text(&total), meanings[options->heap]);

	/* A block of two periods or more is counted exactly. */
	bool are_large = totals->samples && totals->weight / totals->samples / 2 >= options->period;
	bool is_blind = was_cut_off || heap->blind_spots.programs[HEAP_STATIC] ||
			heap->blind_spots.programs[HEAP_OWN_ALLOCATOR];

	if (!is_blind && !are_large && totals->samples < FEW_SAMPLES &&
	    totals->weight < FEW_SAMPLES * options->period && period < options->period / 2)
		cli_notice("that is too little for the period to show much; try --period %" PRIu64,
			   period);
}

static void destroy(struct observation_source *source)
{
	struct heap_source *heap = heap_of(source);

	descriptor_close(&heap->listening);
	while (heap->programs.count)
		remove_program(heap, 0);
	if (heap->waiting)
		heap_program_destroy(heap->waiting);
	free(heap->programs.items);
	capture_deinit(&heap->listener.capture);
	process_search_deinit(&heap->search);
	id_list_deinit(&heap->lacking);
	blind_spots_deinit(&heap->blind_spots);
	free(heap);
}

static struct error *attach_process(void *context, int32_t pid)
{
	struct heap_source *heap = context;
	int code = ask(heap, pid);

	if (is_denial(code))
		return permission_explain_process(pid, ACCESS_READ);
	if (code == ENOENT)
		examine(heap, pid, false);
	heap->has_attached |= !code || code == EAGAIN;
	return NULL;
}

static struct error *attach(struct heap_source *heap)
{
	const struct targets *targets = heap->setup->targets;
	AUTO_FREE char *library = installed_library(HEAP_LIBRARY);

	TRY(seccomp_try_own());
	TRY(discovery_listen(&heap->request.invitation, &heap->listening));
	if (targets->held)
		return NULL;
	TRY(targets_attach(targets, 1, attach_process, heap));
	if (heap->has_attached)
		return NULL;
	if (heap->blind_spots.programs[HEAP_BUSY])
		return error_advise(
			error_create("another recorder is reading the heap of %s",
				     heap->blind_spots.programs[HEAP_BUSY]),
			"The heap library serves one at a time; wait until that has ended.");
	if (heap->blind_spots.programs[HEAP_FILTERED])
		return error_advise(
			error_create(
				"%s has a seccomp filter that may kill it for the heap library's calls",
				heap->blind_spots.programs[HEAP_FILTERED]),
			"If the filter allows those that profpipe-memory(7) lists, set " SECCOMP_TRUST_VARIABLE
			"=1.");
	return error_advise(
		error_create("process %d has not loaded " HEAP_LIBRARY, targets->pids.items[0]),
		"Start it with LD_PRELOAD=%s, or as the recorder's command. Without a restart, "
		"-e page-faults shows who first touches memory.",
		library);
}

struct error *heap_source_open(const struct source_setup *setup, struct observation_source **result)
{
	struct heap_source *heap = memory_allocate(1, sizeof(*heap));
	int64_t now = host_now(setup->host);

	*heap = (struct heap_source){
		.source = { .start = start,
			    .step = step,
			    .follow_up = follow_up,
			    .summarize = summarize,
			    .destroy = destroy,
			    .backend = "preload",
			    .horizon = now },
		.setup = setup,
		.listener = { .host = setup->host,
			      .queue = setup->queue,
			      .reports_frees = setup->options->heap != HEAP_ALLOCATED,
			      .horizon = now },
		.listening = -1,
		.awaits_command = setup->targets->held,
	};
	heap_request_init(&heap->request, setup->options);
	process_search_init(&heap->search, setup->targets);
	heap->search.next = now + SEARCH_INTERVAL;

	struct error *error = attach(heap);

	if (error)
		destroy(&heap->source);
	else
		*result = &heap->source;
	return error;
}
