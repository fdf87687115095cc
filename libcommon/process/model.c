#include "process/model.h"

#include <stdlib.h>

#include "base/clock.h"
#include "process/binary_set.h"
#include "process/mapping.h"
#include "process/resolver.h"

#define TIDYING_INTERVAL SECOND

/* Past this many bytes of frames and unwinding rules, all are dropped and made again on demand. */
enum { MAX_CACHE_SIZE = 24 << 20 };

struct process_model {
	struct process_model_options options;
	struct catalog catalog;
	struct binary_set binaries;
	struct task_table tasks;
	struct stack_resolver resolver;
	int64_t tidied_at;
};

struct process_model *process_model_create(const struct process_model_options *options)
{
	struct process_model *model = memory_allocate(1, sizeof(*model));

	model->options = *options;
	model->binaries.host = model->tasks.host = options->host;
	stack_resolver_init(&model->resolver, options->host, options->method, &model->catalog);
	return model;
}

void process_model_destroy(struct process_model *model)
{
	if (!model)
		return;
	stack_resolver_deinit(&model->resolver);
	task_table_deinit(&model->tasks);
	binary_set_deinit(&model->binaries);
	catalog_deinit(&model->catalog);
	free(model);
}

/* Begins a new catalog, into which only the stacks that may be repeated are carried over. */
static void drop_caches(struct process_model *model)
{
	struct catalog old = model->catalog;

	model->catalog = (struct catalog){ 0 };
	binary_set_forget(&model->binaries);
	kernel_symbols_forget(&model->resolver.kernel);
	TABLE_FOR_EACH(entry, &model->tasks.tasks) {
		struct task *task = entry->pointer;
		struct frame_list *frames = &task->last_frames;

		task->thread = NULL;
		if (task->process->jit)
			jit_names_forget(task->process->jit);
		for (size_t i = 0; i < frames->count; i++)
			frames->items[i] = catalog_frame(&model->catalog, frames->items[i]);
	}
	catalog_deinit(&old);
}

/* Keeps the model's size in step with what the targets are, however long they have run. */
static void tidy(struct process_model *model, int64_t time)
{
	if (time - model->tidied_at < TIDYING_INTERVAL)
		return;
	model->tidied_at = time;
	task_table_prune(&model->tasks, time);
	binary_set_prune(&model->binaries);
	if (model->catalog.arena.size + binary_set_cache_size(&model->binaries) > MAX_CACHE_SIZE)
		drop_caches(model);
}

static void add_mapping(struct process_model *model, const struct observation *observation)
{
	const struct observed_mapping *mapping = &observation->mapping;
	const struct task *task = task_table_enter(&model->tasks, observation);
	struct address_space *space = &task->process->space;
	struct region region = { mapping->start, mapping->start + mapping->size,
				 mapping->start - mapping->file_offset, NULL };

	/* The executable is the first that an exec maps, and the first that /proc lists. */
	if (mapping_has_file(mapping))
		region.binary = binary_set_find(&model->binaries, observation,
						space->count ? 0 : MODULE_MAIN);
	/* Some runtimes map what they generate twice, from a file that exists only in memory. */
	if (region.binary && region.binary->failure && mapping_is_memory_file(mapping))
		region.binary = NULL;
	if (!region.binary &&
	    mapping->path[0] != '[') /* open its map while the process and the map are there */
		task_jit_names(task, observation->time);
	address_space_map(space, region);
}

void process_model_apply(struct process_model *model, const struct observation *observation)
{
	tidy(model, observation->time);
	switch (observation->type) {
	case OBSERVED_MAPPING:
		add_mapping(model, observation);
		break;
	case OBSERVED_FORK:
	case OBSERVED_EXEC:
	case OBSERVED_COMM:
	case OBSERVED_EXIT:
		task_table_apply(&model->tasks, observation);
		break;
	default:
		break;
	}
}

static const struct thread *make_thread(struct process_model *model, int32_t pid, int32_t tid,
					const char *comm)
{
	struct thread thread = { .comm = comm,
				 .pid = pid,
				 .tid = tid,
				 .recording_id = model->options.recording_id,
				 .host = model->options.host->name };

	return catalog_thread(&model->catalog, &thread);
}

static const struct thread *thread_of(struct process_model *model, struct task *task)
{
	if (!task->thread)
		task->thread = make_thread(model, task->process->pid, task->tid,
					   task->comm[0] ? task->comm : NULL);
	return task->thread;
}

const struct thread *process_model_thread(struct process_model *model, int32_t pid, int32_t tid)
{
	struct task *task = task_table_find(&model->tasks, tid);

	return task && task->process->pid == pid ? thread_of(model, task) :
						   make_thread(model, pid, tid, NULL);
}

static void keep_for_repeats(struct task *task, const struct sample *sample)
{
	task->is_repeatable = true;
	task->last = *sample;
	task->last_frames.count = 0;
	for (size_t i = 0; i < sample->depth; i++)
		*PUSH(&task->last_frames) = sample->frames[i];
}

void process_model_resolve(struct process_model *model, const struct observation *observation,
			   struct sample *sample)
{
	tidy(model, observation->time);

	struct task *task = task_table_enter(&model->tasks, observation);
	stack_resolver_run(&model->resolver, task, observation, sample);
	sample->thread = thread_of(model, task);
	sample->state = observation->sample.state;
	sample->syscall = observation->sample.syscall;
	if (observation->sample.flags & OBSERVED_REPEATABLE)
		keep_for_repeats(task, sample);
}

bool process_model_repeat(struct process_model *model, int32_t tid, struct sample *sample)
{
	struct task *task = task_table_find(&model->tasks, tid);

	if (!task || !task->is_repeatable)
		return false;
	sample->thread = thread_of(model, task);
	sample->frames = task->last_frames.items;
	sample->depth = task->last_frames.count;
	sample->state = task->last.state;
	sample->syscall = task->last.syscall;
	sample->flags = task->last.flags;
	return true;
}

void process_model_summarize(const struct process_model *model,
			     void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	stack_problems_summarize(&model->resolver.stack_problems, notice);
}
