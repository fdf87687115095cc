/* Follows the threads and processes from their births to their ends, with their mappings. */
#include "base/clock.h"
#include "elf/candidates.h"
#include "observation/mapping.h"
#include "process/model_private.h"

enum { MAX_ANCESTORS = 8 };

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

	/* A poll may see a parent end first. Its time has then gone to its own parent already. */
	for (int i = 0; parent && i < MAX_ANCESTORS; i++) {
		cpu_clock_add_child(&parent->clock, &process->clock);
		parent = parent->live_tasks ?
				 NULL :
				 task_table_find_process(&model->tasks, parent->details.parent);
	}
}

void model_remove_task(struct process_model *model, struct task *task)
{
	end_task(model, task);
	if (task->process->tasks == task && !task->next)
		model_announce_process(model, task->process);
	task_table_remove(&model->tasks, task);
}

struct task *model_enter_task(struct process_model *model, const struct observation *observation)
{
	struct task *task = task_table_find(&model->tasks, observation->tid);

	if (task && task->process->pid == observation->pid)
		return task;
	if (task) /* its id has been given to a thread of another process */
		model_remove_task(model, task);
	return task_table_add(&model->tasks, observation->pid, observation->tid, observation->time);
}

/* If the process has gone, its file is looked for through its ancestors, in their root folders. */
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

/* Loaders for huge pages replace a program's text by a copy in anonymous memory, at its address. */
static bool is_remapped_text(struct process *process, const struct observed_mapping *mapping)
{
	const struct region *region = address_space_find(&process->space, mapping->start);
	const struct binary *binary = region ? region->binary : NULL;
	uint8_t in_file[1024];
	uint8_t in_memory[sizeof(in_file)];

	if (!binary || !binary->elf || !process->host->read_memory ||
	    mapping->size > region->end - mapping->start)
		return false;

	uint64_t offset = mapping->start - region->file_origin;
	size_t size = MIN(sizeof(in_file), binary->elf->size - MIN(offset, binary->elf->size));
	AUTO(error) error = elf_read(binary->elf, offset, size, in_file);

	if (error || !size)
		return false;
	if (memory_source_copy(&process->runtime.source, mapping->start, in_memory, size))
		return memcmp(in_file, in_memory, size) == 0;

	/* The process has gone. A library may have been unloaded, but an executable never is. */
	return binary->flags & MODULE_MAIN;
}

static void add_jitdump(const struct task *task, const char *path, int64_t time)
{
	struct host *host = task->process->host;
	AUTO_FREE char *folder = folder_of(path);

	if (host->open_path)
		jit_names_add_dump(task_jit_names(task, time),
				   host->open_path(host, task->tid, folder), path);
}

static void add_mapping(struct process_model *model, const struct observation *observation)
{
	const struct observed_mapping *mapping = &observation->mapping;
	const struct task *task = model_enter_task(model, observation);
	struct process *process = task->process;
	struct region region = { mapping->start, mapping->start + mapping->size,
				 mapping->start - mapping->file_offset, NULL };
	AUTO_FREE char *path = mapping_plain_path(mapping);
	/* The executable is the first file that is mapped, and may have several mappings. */
	unsigned flags = !process->program || !strcmp(process->program, path) ? MODULE_MAIN : 0;

	/* A runtime maps this file for no other reason than to tell profilers of it. */
	if (is_jitdump_path(mapping->path)) {
		add_jitdump(task, mapping->path, observation->time);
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

	if (!region.binary && is_remapped_text(process, mapping))
		return;

	/* Its perf map is opened now, while the process and the map are still there. */
	if (!region.binary && mapping->path[0] != '[')
		task_jit_names(task, observation->time);
	address_space_map(&process->space, region);
	if (model->options.language || model->options.has_readers)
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
	process->details.start =
		time_add(MAX(model->time, model->released_at), model->options.host->epoch_offset);
}

void process_model_release(struct process_model *model, int64_t time)
{
	struct process *command = task_table_find_process(&model->tasks, model->options.held_pid);

	model->released_at = time;
	if (command)
		mark_start(model, command);
}

/* Gives a new task the name of its creator, and a new process the mappings of its parent. */
static void inherit(struct task_table *table, struct task *task, struct observed_parent parent)
{
	const struct task *creator = task_table_find(table, parent.tid);
	const struct process *original = task_table_find_process(table, parent.pid);
	struct process *process = task->process;

	if (creator && creator != task) {
		task_rename(task, creator->comm);
		task->cgroup = creator->cgroup;
	}
	if (!original || original == process)
		return;
	task_table_forget_code(table, process);
	process->described_at =
		original->described_at < task->known_at ? original->described_at : 0;
	address_space_copy(&process->space, &original->space);
	process->program = original->program ? text_copy(original->program) : NULL;
	if (original->details.command)
		process->details.command = text_copy(original->details.command);
}

static void apply_fork(struct process_model *model, const struct observation *observation)
{
	struct task *task = task_table_find(&model->tasks, observation->tid);
	bool is_new_process = observation->pid != observation->parent.pid;

	/* The ids may be those of a thread or a process that has ended. */
	if (task && task->has_ended)
		model_remove_task(model, task);
	for (const struct process *old;
	     is_new_process && (old = task_table_find_process(&model->tasks, observation->pid)) &&
	     !old->live_tasks;)
		model_remove_task(model, old->tasks);

	task = model_enter_task(model, observation);
	if (task->account.is_open)
		return;
	if (is_new_process)
		user_tasks_end(task->process);
	inherit(&model->tasks, task, observation->parent);
	if (model->accounts.rules.follows_threads)
		account_open(&task->account, model->time, STATE_RUNNABLE);
	pthread_mutex_lock(&task->process->lock);
	task->process->maps.is_stale = true; /* a new stack may lie where something else did */
	pthread_mutex_unlock(&task->process->lock);
	if (!is_new_process)
		return;
	if (model->options.language || model->options.has_readers)
		task_table_find_runtime(&model->tasks, task, model->options.language);
	task->process->clock = (struct cpu_clock){ 0 };
	task->process->details.parent = observation->parent.pid;
	task->process->title_due = model->time;
	mark_start(model, task->process);
}

static void apply_exec(struct process_model *model, const struct observation *observation)
{
	struct task *task = model_enter_task(model, observation);
	struct process *process = task->process;
	const struct account_rules *rules = &model->accounts.rules;
	bool is_held = process->pid && process->pid == model->options.held_pid;
	/* A process is known in the stream by its start, which is fixed once it is written. */
	bool starts_now = is_held && !process->is_announced;

	/* A thread that calls exec takes over the id of its leader, which has ended by then. */
	process->live_tasks += task->has_ended;
	process->ended_at = 0;
	task->has_ended = false;
	task->origin = 0;
	process->described_at = model->time;
	/* Threads that a source has added ahead of time were born after the exec, and stay. */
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

static void apply_attach(struct process_model *model, const struct observation *observation)
{
	struct task *task = model_enter_task(model, observation);

	if (model->accounts.rules.follows_threads && !task->account.is_open && !task->has_ended &&
	    observation->state != STATE_UNKNOWN)
		account_open(&task->account, model->time, observation->state);
	model_list_if_blocked(model, task);
	describe(model, task);
}

static void apply_exit(struct process_model *model, const struct observation *observation)
{
	struct task *task = model_enter_task(model, observation);

	if (observation->parent.pid > 0 && observation->parent.pid != observation->pid)
		task->process->details.parent = observation->parent.pid;
	end_task(model, task);
}

/* News that a thread has no labels may come long after its end, and must not add it again. */
static void apply_labels(struct process_model *model, const struct observation *observation)
{
	struct task *task = observation->labels.size ?
				    model_enter_task(model, observation) :
				    task_table_find(&model->tasks, observation->tid);

	if (task)
		label_logs_update(&task->labels, &observation->labels);
}

void model_follow_lifecycle(struct process_model *model, const struct observation *observation)
{
	if (observation->type == OBSERVED_ATTACH)
		apply_attach(model, observation);
	else if (observation->type == OBSERVED_FORK)
		apply_fork(model, observation);
	else if (observation->type == OBSERVED_EXEC)
		apply_exec(model, observation);
	else if (observation->type == OBSERVED_COMM)
		task_rename(model_enter_task(model, observation), observation->comm);
	else if (observation->type == OBSERVED_MAPPING)
		add_mapping(model, observation);
	else if (observation->type == OBSERVED_LABELS)
		apply_labels(model, observation);
	else if (observation->type == OBSERVED_EXIT)
		apply_exit(model, observation);
}
