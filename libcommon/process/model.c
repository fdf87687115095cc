#include "process/model.h"

#include <stdlib.h>

#include "base/clock.h"
#include "process/model_private.h"

#define TIDYING_INTERVAL SECOND

/* A thread is kept this long after its exit, for samples in the kernel and for its status. */
#define EXIT_GRACE (500 * MILLISECOND)

/* News of an exit can be lost, so the host is asked about a silent thread this often. */
#define EXISTENCE_CHECK_INTERVAL (10 * SECOND)

/* Past this many bytes of frames and unwinding rules, all are dropped and made again on demand. */
enum { MAX_CACHE_SIZE = 24 << 20 };

struct process_model *process_model_create(const struct process_model_options *options)
{
	struct process_model *model = memory_allocate(1, sizeof(*model));

	model->options = *options;
	model->binaries.host = model->tasks.host = options->host;
	model->accounts = (struct accounts){ .rules = options->rules,
					     .charge = model_emit_sample,
					     .end = INT64_MAX };
	stack_resolver_init(&model->resolver, options->host, options->method, &model->catalog);
	model->resolver.language = options->language;
	model->resolver.keeps_native = options->keeps_native;
	return model;
}

void process_model_destroy(struct process_model *model)
{
	if (!model)
		return;
	TABLE_FOR_EACH(entry, &model->tasks.processes)
		user_tasks_destroy(((struct process *)entry->pointer)->user_tasks);
	free(model->user_tasks.unshown);
	free(model->user_tasks.unreadable);
	stack_resolver_deinit(&model->resolver);
	task_table_deinit(&model->tasks);
	binary_set_deinit(&model->binaries);
	catalog_deinit(&model->catalog);
	label_draft_deinit(&model->labels);
	id_list_deinit(&model->blocked);
	free(model);
}

void process_model_limit(struct process_model *model, int64_t start, int64_t end)
{
	model->accounts.start = start;
	model->accounts.end = end;
}

/* Begins a new catalog, into which only the stacks of present waits are carried over. */
static void drop_caches(struct process_model *model)
{
	struct catalog old = model->catalog;

	model->catalog = (struct catalog){ 0 };
	binary_set_forget(&model->binaries);
	kernel_symbols_forget(&model->resolver.kernel);
	TABLE_FOR_EACH(entry, &model->tasks.tasks) {
		struct task *task = entry->pointer;
		struct frame_list *frames = &task->stack.frames;

		task->thread = NULL;
		if (task->process->jit)
			jit_names_forget(task->process->jit);
		if (!task->account.waits_at_stack)
			frames->count = 0;
		for (size_t i = 0; i < frames->count; i++)
			frames->items[i] = catalog_frame(&model->catalog, frames->items[i]);
	}
	TABLE_FOR_EACH(entry, &model->tasks.processes)
		user_tasks_carry_over(((struct process *)entry->pointer)->user_tasks,
				      &model->catalog);
	catalog_deinit(&old);
}

static bool has_vanished(struct process_model *model, struct task *task)
{
	struct host *host = model->options.host;

	if (task->polled.phase != POLLED_NOT)
		return false;
	if (task->has_ended)
		return model->time - task->known_at > EXIT_GRACE;
	if (!host->thread_exists || model->time - task->known_at < EXISTENCE_CHECK_INTERVAL)
		return false;

	/* The answer is of the present, which the observations reach well before the next call. */
	if (host->thread_exists(host, task->tid))
		task->known_at = model->time;
	return model->time - task->known_at > 2 * EXISTENCE_CHECK_INTERVAL;
}

/* Keeps the model's size in step with what the targets are, however long they have run. */
static void tidy(struct process_model *model)
{
	SCOPED(table) vanished = { 0 };

	model->tidied_at = model->time;
	TABLE_FOR_EACH(entry, &model->tasks.tasks)
		if (has_vanished(model, entry->pointer))
			table_put(&vanished, entry->key, entry->pointer);
	TABLE_FOR_EACH(entry, &vanished)
		model_remove_task(model, entry->pointer);
	binary_set_prune(&model->binaries);
	kernel_symbols_refresh(&model->resolver.kernel);
	if (model->catalog.arena.size + binary_set_cache_size(&model->binaries) > MAX_CACHE_SIZE)
		drop_caches(model);
}

void process_model_apply(struct process_model *model, const struct observation *observation)
{
	model->time = MAX(model->time, observation->time);
	if (model->time - model->tidied_at >= TIDYING_INTERVAL)
		tidy(model);
	model_follow_lives(model, observation);
	model_account_time(model, observation);
}

void process_model_advance(struct process_model *model, int64_t time)
{
	model->time = MAX(model->time, time);
	TABLE_FOR_EACH(entry, &model->tasks.tasks) {
		struct account *account = &((struct task *)entry->pointer)->account;

		account_advance(&model->accounts, account, model->time);
		if (!model->accounts.rules.has_process_clocks)
			account_settle(&model->accounts, account, model->time, &(int64_t){ 0 });
	}
}

void process_model_close(struct process_model *model, int64_t time)
{
	model->time = MAX(model->time, time);
	TABLE_FOR_EACH(entry, &model->tasks.tasks)
		account_close(&model->accounts, &((struct task *)entry->pointer)->account,
			      model->time);
	process_model_charge_user_tasks(model);
	TABLE_FOR_EACH(entry, &model->tasks.processes) {
		struct process *process = entry->pointer;

		if (process->ended_at)
			model_announce_process(model, process);
	}
}

void process_model_begin_stream(struct process_model *model)
{
	TABLE_FOR_EACH(entry, &model->tasks.processes)
		((struct process *)entry->pointer)->is_announced = false;
}

void process_model_request_clocks(struct process_model *model,
				  void (*read)(void *context, int32_t pid), void *context)
{
	TABLE_FOR_EACH(entry, &model->tasks.processes) {
		struct process *process = entry->pointer;

		if (process->clock.is_due)
			read(context, process->pid);
		process->clock.is_due = false;
	}
}

struct task_table *process_model_tasks(struct process_model *model)
{
	return &model->tasks;
}

size_t process_model_take_stack_use(struct process_model *model)
{
	size_t used = model->resolver.stack_use;

	model->resolver.stack_use = 0;
	return used;
}

/*
 * A JVM's frames are named from its live memory, so the samples that still wait when it exits lose
 * their names. The longer it has run, the smaller their share, and wakings are most of our cost.
 */
int64_t process_model_deadline(const struct process_model *model, int64_t now)
{
	enum { PARTS_OF_RUN = 50 };
	int64_t since = model->resolver.last_urgent_walk;
	int64_t delay = MAX((now - since) / PARTS_OF_RUN, 20 * MILLISECOND);

	return since ? now + MIN(delay, 100 * MILLISECOND) : INT64_MAX;
}

void process_model_summarize(const struct process_model *model,
			     void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	const char *advice = model->options.host->kernel_names_advice;

	stack_problems_summarize(&model->resolver.stack_problems, notice);
	user_task_tally_summarize(&model->user_tasks, notice);
	if (model->resolver.kernel.is_loaded && !model->resolver.kernel.list.functions.count)
		notice("kernel frames have no names, since %s",
		       advice ? advice :
				"the addresses in /proc/kallsyms are out of reach; root sees them "
				"while kernel.kptr_restrict is below 2");
}
