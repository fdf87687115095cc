#include "process/model.h"

#include "base/clock.h"
#include "process/model_private.h"

#define PRUNING_INTERVAL SECOND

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
	stack_resolver_init(&model->resolver, &model->options, &model->catalog);
	return model;
}

void process_model_destroy(struct process_model *model)
{
	if (!model)
		return;
	TABLE_FOR_EACH(entry, &model->tasks.processes)
		user_tasks_destroy(((struct process *)entry->pointer)->user_tasks);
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
	table_deinit(&model->resolver.kernel.frames);
	TABLE_FOR_EACH(entry, &model->tasks.tasks) {
		struct task *task = entry->pointer;

		task->thread = NULL;
		if (task->process->jit)
			jit_names_forget(task->process->jit);
		if (!task->account.waits_at_stack)
			task->stack.frames.count = 0;
		task_stack_carry_over(&task->stack, &model->catalog);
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

	/* The host answers for the present, so wait for the last samples of one that has gone. */
	if (host->thread_exists(host, task->tid))
		task->known_at = model->time;
	return model->time - task->known_at > 2 * EXISTENCE_CHECK_INTERVAL;
}

/* Drops the threads and files that have gone, so that a long recording does not grow. */
static void prune(struct process_model *model)
{
	SCOPED(table) vanished = { 0 };

	model->pruned_at = model->time;
	TABLE_FOR_EACH(entry, &model->tasks.tasks)
		if (has_vanished(model, entry->pointer))
			table_put(&vanished, entry->key, entry->pointer);
	TABLE_FOR_EACH(entry, &vanished)
		model_remove_task(model, entry->pointer);
	TABLE_FOR_EACH(entry, &model->tasks.processes)
		((struct process *)entry->pointer)->runtime.kernel_time /= 2;
	kernel_symbols_refresh(&model->resolver.kernel);
	if (binary_set_prune(&model->binaries) + model->catalog.arena.size > MAX_CACHE_SIZE)
		drop_caches(model);
}

void process_model_apply(struct process_model *model, const struct observation *observation)
{
	model->time = MAX(model->time, observation->time);
	if (model->time - model->pruned_at >= PRUNING_INTERVAL)
		prune(model);
	model_follow_lifecycle(model, observation);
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

void process_model_withdraw(struct process_model *model, const struct task *task)
{
	stack_problems_charge(&model->resolver.problems, task->stack.flaws, -1);
}

void process_model_summarize(const struct process_model *model,
			     void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	const char *advice = model->options.host->kernel_names_advice;

	stack_problems_summarize(
		&model->resolver.problems,
		model->options.has_releases ? "all that was allocated" : "the profile", notice);
	if (model->user_tasks.most > MAX_TASKS_A_PASS)
		notice("a process had %zu tasks; each pass read a random %d at most, weighted to stand for all",
		       model->user_tasks.most, MAX_TASKS_A_PART);
	if (model->user_tasks.pace.longest > SECOND)
		notice("there were so many tasks that passes over them were at times about %.0f s apart; shorter waits are right only on average",
		       (double)model->user_tasks.pace.longest / SECOND);
	if (model->resolver.kernel.is_loaded && !model->resolver.kernel.functions.count)
		notice("kernel frames have no names, since %s",
		       advice ? advice :
				"the addresses in /proc/kallsyms are out of reach; root sees them "
				"while kernel.kptr_restrict is below 2");
}
