#include "process/model.h"

#include <stdlib.h>

#include "base/clock.h"
#include "observation/mapping.h"
#include "process/model_private.h"
#include "process/remapped.h"

#define TIDYING_INTERVAL SECOND

/* A thread is kept this long after its exit, for samples in the kernel and for its status. */
#define EXIT_GRACE (500 * MILLISECOND)

/* News of an exit can be lost, so the host is asked about a silent thread this often. */
#define EXISTENCE_CHECK_INTERVAL (10 * SECOND)

/* Past this many bytes of frames and unwinding rules, all are dropped and made again on demand. */
enum { MAX_CACHE_SIZE = 24 << 20, MAX_ANCESTORS = 8 };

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

static void end_task(struct process_model *model, struct task *task)
{
	struct process *process = task->process;

	if (task->has_ended)
		return;
	account_close(&model->accounts, &task->account, model->time);
	task->has_ended = true;
	task->known_at = model->time;
	if (--process->live_tasks)
		return;

	struct process *parent = task_table_find_process(&model->tasks, process->details.parent);

	user_tasks_end(process);
	process->ended_at = model->time;

	/* A poll may see the end of a parent first, which has then passed its count on already. */
	for (int i = 0; parent && i < MAX_ANCESTORS; i++) {
		cpu_clock_add_child(&parent->clock, &process->clock);
		parent = parent->live_tasks ?
				 NULL :
				 task_table_find_process(&model->tasks, parent->details.parent);
	}
}

static void remove_task(struct process_model *model, struct task *task)
{
	end_task(model, task);
	if (task->process->tasks == task && !task->next)
		model_announce_process(model, task->process);
	task_table_remove(&model->tasks, task);
}

/* The task that the observation is about, which is added if need be. */
static struct task *enter_task(struct process_model *model, const struct observation *observation)
{
	struct task *task = task_table_find(&model->tasks, observation->tid);

	if (task && task->process->pid == observation->pid)
		return task;
	if (task) /* its id has been given to a thread of another process */
		remove_task(model, task);
	return task_table_add(&model->tasks, observation->pid, observation->tid, observation->time);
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
		remove_task(model, entry->pointer);
	binary_set_prune(&model->binaries);
	kernel_symbols_refresh(&model->resolver.kernel);
	if (model->catalog.arena.size + binary_set_cache_size(&model->binaries) > MAX_CACHE_SIZE)
		drop_caches(model);
}

/* A process that has ended already most likely had the same root folder as its ancestors. */
static struct binary *find_binary(struct process_model *model, const struct process *process,
				  const struct observation *mapping, unsigned flags)
{
	struct binary *binary = binary_set_find(&model->binaries, mapping, flags);

	for (int i = 0; binary->failure && i < MAX_ANCESTORS; i++) {
		process = task_table_find_process(&model->tasks, process->details.parent);
		if (!process)
			break;
		error_destroy(TAKE(binary->failure));
		binary_open(binary, process->pid);
	}
	return binary;
}

static void add_mapping(struct process_model *model, const struct observation *observation)
{
	const struct observed_mapping *mapping = &observation->mapping;
	const struct task *task = enter_task(model, observation);
	struct process *process = task->process;
	struct region region = { mapping->start, mapping->start + mapping->size,
				 mapping->start - mapping->file_offset, NULL };
	AUTO_FREE char *path = mapping_plain_path(mapping);
	/* The executable is the first that an exec maps or /proc lists. It may come again. */
	unsigned flags = !process->program || !strcmp(process->program, path) ? MODULE_MAIN : 0;

	/* A runtime maps this file for no other reason than to tell profilers of it. */
	if (is_jitdump_path(mapping->path)) {
		task_add_jitdump(task, mapping->path, observation->time);
		return;
	}
	if (mapping_has_file(mapping)) {
		region.binary = find_binary(model, process, observation, flags);
		if (!process->runtime.kind && (flags || runtime_may_be_library(mapping->path)))
			process->runtime.is_known = false;
		if (!process->program)
			process->program = TAKE(path);
	}

	/* Some runtimes map what they generate twice, from a file that exists only in memory. */
	if (region.binary && region.binary->failure && mapping_is_memory_file(mapping))
		region.binary = NULL;

	if (!region.binary && find_remapped_text(&process->space, process->pid, mapping))
		return;

	/* Its perf map is opened now, while the process and the map are still there. */
	if (!region.binary && mapping->path[0] != '[')
		task_jit_names(task, observation->time);
	address_space_map(&process->space, region);
	if (model->options.language)
		task_table_find_runtime(&model->tasks, task, model->options.language);
}

/* Asks the host for what the observations do not tell of the task's process. */
static void describe(struct process_model *model, const struct task *task)
{
	struct host *host = model->options.host;
	struct process *process = task->process;
	struct process_details details = { 0 };

	if (task->tid != process->pid || !host->describe_process)
		return;
	host->describe_process(host, process->pid, task->comm, &details);
	if (!process->details.command)
		process->details.command = TAKE(details.command);
	free(details.command);
	/* In the middle of an exec, the kernel shows the new name and no arguments yet. */
	if (!process->details.command)
		process->title_due = model->time;
	if (!process->details.start) {
		process->details.start = details.start;
		process->details.parent = details.parent;
	}
	if (process->descriptor < 0 && host->open_process)
		process->descriptor = host->open_process(host, process->pid);
}

static void mark_start(const struct process_model *model, struct process *process)
{
	process->details.start = time_add(model->time, model->options.host->epoch_offset);
}

static void apply_fork(struct process_model *model, const struct observation *observation)
{
	struct task *task = task_table_find(&model->tasks, observation->tid);
	bool is_new_process = observation->pid != observation->parent.pid;

	/* The ids may be those of a thread or a process that has ended. */
	if (task && task->has_ended)
		remove_task(model, task);
	for (const struct process *old;
	     is_new_process && (old = task_table_find_process(&model->tasks, observation->pid)) &&
	     !old->live_tasks;)
		remove_task(model, old->tasks);

	task = enter_task(model, observation);
	if (task->account.is_open)
		return;
	if (is_new_process)
		user_tasks_end(task->process);
	task_table_inherit(&model->tasks, task, observation->parent);
	if (model->accounts.rules.follows_threads)
		account_open(&task->account, model->time, STATE_RUNNABLE);
	pthread_mutex_lock(&task->process->lock);
	task->process->maps.is_stale = true; /* a new stack may lie where something else did */
	pthread_mutex_unlock(&task->process->lock);
	if (!is_new_process)
		return;
	if (model->options.language)
		task_table_find_runtime(&model->tasks, task, model->options.language);
	task->process->clock = (struct cpu_clock){ 0 };
	task->process->details.parent = observation->parent.pid;
	task->process->title_due = model->time;
	mark_start(model, task->process);
}

static void apply_exec(struct process_model *model, const struct observation *observation)
{
	struct task *task = enter_task(model, observation);
	struct process *process = task->process;
	const struct account_rules *rules = &model->accounts.rules;
	bool is_held = process->pid && process->pid == model->options.held_pid;
	/* The start tells processes apart in the stream, so one that has been written must stay. */
	bool starts_now = is_held && !process->is_announced;

	/* A thread that calls exec takes over the id of its leader, which has ended by then. */
	process->live_tasks += task->has_ended;
	process->ended_at = 0;
	task->has_ended = false;
	task->origin = 0;
	process->described_at = model->time;
	/* A source may have added threads already that were born after it. */
	for (struct task *other = process->tasks; other; other = other->next)
		if (other != task && other->known_at <= model->time)
			end_task(model, other);
	if (rules->follows_threads && (!task->account.is_open || starts_now))
		account_open(&task->account, model->time, STATE_RUNNING);
	if (starts_now)
		mark_start(model, process);
	if (is_held)
		model->options.held_pid = 0;

	/* What it has run so far belongs under its old name. */
	account_advance(&model->accounts, &task->account, model->time);
	account_settle(&model->accounts, &task->account, model->time, &(int64_t){ 0 });
	user_tasks_end(process);
	task_table_forget_code(&model->tasks, process);
	label_logs_clear(&task->labels);
	task_rename(task, observation->comm);
	describe(model, task);
}

static void list_if_blocked(struct process_model *model, struct task *task)
{
	const struct account_rules *rules = &model->accounts.rules;

	if (!rules->counts_waits || rules->is_polled || task->is_listed_as_blocked ||
	    !account_lacks_wait_stack(&task->account))
		return;
	task->is_listed_as_blocked = true;
	*PUSH(&model->blocked) = task->tid;
}

struct task *process_model_take_blocked(struct process_model *model)
{
	while (model->blocked.count) {
		struct task *task = task_table_find(&model->tasks,
						    model->blocked.items[--model->blocked.count]);

		if (task)
			task->is_listed_as_blocked = false;
		if (task && account_lacks_wait_stack(&task->account))
			return task;
	}
	return NULL;
}

static void apply_attach(struct process_model *model, const struct observation *observation)
{
	struct task *task = enter_task(model, observation);

	if (model->accounts.rules.follows_threads && !task->account.is_open && !task->has_ended &&
	    observation->state != STATE_UNKNOWN)
		account_open(&task->account, model->time, observation->state);
	list_if_blocked(model, task);
	describe(model, task);
}

static void apply_exit(struct process_model *model, const struct observation *observation)
{
	struct task *task = enter_task(model, observation);

	if (observation->parent.pid > 0 && observation->parent.pid != observation->pid)
		task->process->details.parent = observation->parent.pid;
	end_task(model, task);
}

static bool is_duplicate(struct task *task, const struct observation *observation)
{
	task->origin = GREATER(task->origin, observation->origin);
	return observation->origin && observation->origin < task->origin;
}

static void apply_waking(struct process_model *model, const struct observation *observation)
{
	struct task *woken = task_table_find(&model->tasks, observation->sample.woken);
	struct task *waker = task_table_find(&model->tasks, observation->tid);

	if (!woken || observation->sample.gap)
		return;
	free(woken->waker);
	woken->waker = stack_resolver_name_waker(&model->resolver, waker, observation);
	atomic_thread_fence(memory_order_acquire);
	if (observation->copy)
		apply_waking(model, observation->copy);
}

/* Sets the task's stack. Returns whether that is fit to be charged. */
static bool resolve(struct process_model *model, struct task *task,
		    const struct observation *observation)
{
	enum sample_cause cause = observation->sample.cause;

	if (cause == CAUSE_KERNEL && observation->sample.program != task->process->program_serial)
		return false;
	task_table_find_runtime(&model->tasks, task, model->options.language);
	stack_resolver_run(&model->resolver, task, observation);
	atomic_thread_fence(memory_order_acquire);
	if (observation->copy)
		stack_resolver_run(&model->resolver, task, observation->copy);

	if (cause != CAUSE_SWITCH)
		return true;

	/* Waits in a script or a deep stack are read as an ordinary user's are, while they last. */
	bool needs_rest = task->stack.flaws.cut && model->resolver.walk.end == WALK_OUT_OF_STACK &&
			  (observation->sample.flags & OBSERVED_WHOLE_STACK);

	task->account.lacks_switch_stacks =
		(task->stack.flaws.script || needs_rest) && !user_tasks_poll_again(task);
	return !task->account.lacks_switch_stacks;
}

static void apply_sample(struct process_model *model, const struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;
	struct task *task = enter_task(model, observation);

	if (is_duplicate(task, observation)) {
		model->accounts.counted += seen->cause == CAUSE_SWITCH ? 0 : seen->weight;
		return;
	}
	if (!account_wants_stack(&model->accounts, &task->account, observation))
		return;
	if (!seen->gap && !resolve(model, task, observation))
		return;
	task->cgroup = seen->cgroup ? seen->cgroup : task->cgroup;
	account_sample(&model->accounts, &task->account, observation);
}

static void apply_switch(struct process_model *model, const struct observation *observation)
{
	struct task *task = enter_task(model, observation);

	if (is_duplicate(task, observation))
		return;

	/* The news of its birth has been lost. */
	if (!task->account.is_open && !task->has_ended)
		account_open(&task->account, model->time, observation->state);
	account_switch(&model->accounts, &task->account, observation);
	list_if_blocked(model, task);
	if (observation->state == STATE_RUNNING)
		free(TAKE(task->waker));
}

static void apply_process_clock(struct process_model *model, const struct observation *observation)
{
	struct process *process = task_table_find_process(&model->tasks, observation->pid);
	struct task *leader = task_table_find(&model->tasks, observation->pid);
	size_t running = 0;

	if (!process || model->time < model->accounts.blind_until)
		return;

	/* A child's last moments will show in its parent's clock, and must not count twice. */
	if (!process->live_tasks && task_table_find_process(&model->tasks, process->details.parent))
		return;
	for (struct task *task = process->tasks; task; task = task->next) {
		if (task->account.is_open && task->account.state == STATE_RUNNING) {
			account_advance(&model->accounts, &task->account, model->time);
			running++;
		}
	}

	struct clock_difference difference =
		cpu_clock_compare(&process->clock, &observation->process_clock, running);

	for (struct task *task = process->tasks; task; task = task->next)
		account_settle(&model->accounts, &task->account, model->time, &difference.stolen);
	account_add_missed(&model->accounts, &(leader ? leader : process->tasks)->account,
			   GAP_UNSAMPLED, difference.missed);
}

static void apply_counter(struct process_model *model, const struct observation *observation)
{
	struct accounts *accounts = &model->accounts;
	int64_t missed = GREATER(observation->total - accounts->counted, 0);

	accounts->counted += missed;
	account_add_missed(accounts, &enter_task(model, observation)->account,
			   accounts->lost_until ? GAP_LOST : GAP_UNSAMPLED, missed);
}

static void apply_loss(struct process_model *model, const struct observed_loss *loss)
{
	struct accounts *accounts = &model->accounts;

	if (loss->kind == LOSS_BY_THROTTLING)
		accounts->throttled_until = GREATER(accounts->throttled_until, loss->until);
	else if (loss->kind != LOSS_OF_SIDEBAND)
		accounts->lost_until = GREATER(accounts->lost_until, loss->until);
	if (loss->kind != LOSS_OF_SWITCHES)
		return;
	accounts->blind_until = GREATER(accounts->blind_until, loss->until);
	TABLE_FOR_EACH(entry, &model->tasks.tasks) {
		struct task *task = entry->pointer;

		account_lose_track(accounts, &task->account, model->time);
		cpu_clock_reset(&task->process->clock);
		list_if_blocked(model, task);
	}
}

/* The labels of a thread may be ended long after the thread itself. */
static void apply_labels(struct process_model *model, const struct observation *observation)
{
	struct task *task = observation->labels.size ?
				    enter_task(model, observation) :
				    task_table_find(&model->tasks, observation->tid);

	if (task)
		label_logs_update(&task->labels, &observation->labels);
}

void process_model_apply(struct process_model *model, const struct observation *observation)
{
	model->time = GREATER(model->time, observation->time);
	if (model->time - model->tidied_at >= TIDYING_INTERVAL)
		tidy(model);

	switch (observation->type) {
	case OBSERVED_ATTACH:
		apply_attach(model, observation);
		break;
	case OBSERVED_FORK:
		apply_fork(model, observation);
		break;
	case OBSERVED_EXEC:
		apply_exec(model, observation);
		break;
	case OBSERVED_COMM:
		task_rename(enter_task(model, observation), observation->comm);
		break;
	case OBSERVED_MAPPING:
		add_mapping(model, observation);
		break;
	case OBSERVED_EXIT:
		apply_exit(model, observation);
		break;
	case OBSERVED_SAMPLE:
		(observation->sample.cause == CAUSE_WAKING ? apply_waking :
							     apply_sample)(model, observation);
		break;
	case OBSERVED_SWITCH:
		apply_switch(model, observation);
		break;
	case OBSERVED_THREAD_CLOCK:
		account_read_clock(&model->accounts, &enter_task(model, observation)->account,
				   observation);
		break;
	case OBSERVED_PROCESS_CLOCK:
		apply_process_clock(model, observation);
		break;
	case OBSERVED_COUNTER:
		apply_counter(model, observation);
		break;
	case OBSERVED_LOSS:
		apply_loss(model, &observation->loss);
		break;
	case OBSERVED_LABELS:
		apply_labels(model, observation);
		break;
	case OBSERVED_RELEASE:
		break;
	}
}

void process_model_advance(struct process_model *model, int64_t time)
{
	model->time = GREATER(model->time, time);
	TABLE_FOR_EACH(entry, &model->tasks.tasks) {
		struct account *account = &((struct task *)entry->pointer)->account;

		account_advance(&model->accounts, account, model->time);
		if (!model->accounts.rules.has_process_clocks)
			account_settle(&model->accounts, account, model->time, &(int64_t){ 0 });
	}
}

void process_model_close(struct process_model *model, int64_t time)
{
	model->time = GREATER(model->time, time);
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
	int64_t delay = GREATER((now - since) / PARTS_OF_RUN, 20 * MILLISECOND);

	return since ? now + LESSER(delay, 100 * MILLISECOND) : INT64_MAX;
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
