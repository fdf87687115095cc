#include "process/tasks.h"

#include "base/clock.h"

#define MAX_SPINNING (100 * MICROSECOND)

struct jit_names *task_jit_names(const struct task *task, int64_t time)
{
	struct process *process = task->process;
	struct host *host = process->host;

	if (!process->jit)
		process->jit = jit_names_create(
			host->locate_perf_map ?
				host->locate_perf_map(host, process->pid, task->tid) :
				(struct perf_map_location){ .folder = -1 },
			NULL);
	jit_names_update(process->jit, time);
	return process->jit;
}

void task_stack_carry_over(struct task_stack *stack, struct catalog *catalog)
{
	for (size_t i = 0; i < stack->frames.count; i++)
		stack->frames.items[i] = catalog_frame(catalog, stack->frames.items[i]);
}

void task_rename(struct task *task, const char *comm)
{
	snprintf(task->comm, sizeof(task->comm), "%s", comm);
	task->thread = NULL;
}

void task_table_forget_code(struct task_table *table, struct process *process)
{
	pthread_mutex_lock(&process->lock);
	table->interpreters -= process->runtime.is_preempted;
	process_runtime_deinit(&process->runtime);
	proc_maps_deinit(&process->maps);
	process->program_serial = ++table->programs;
	pthread_mutex_unlock(&process->lock);
	address_space_deinit(&process->space);
	jit_names_destroy(TAKE(process->jit));
	free(TAKE(process->program));
	free(TAKE(process->details.command));
	process->title_due = 0;
	process->is_announced = false;
}

void task_table_find_runtime(struct task_table *table, const struct task *task,
			     const char *language)
{
	struct process *process = task->process;

	if (process->runtime.is_known &&
	    process->runtime.is_preempted == process_runtime_needs_stillness(&process->runtime))
		return;
	pthread_mutex_lock(&process->lock);
	process_runtime_search(&process->runtime, &process->space, task->tid, language);
	table->interpreters -= process->runtime.is_preempted;
	process->runtime.is_preempted = process_runtime_needs_stillness(&process->runtime);
	table->interpreters += process->runtime.is_preempted;
	if (process->runtime.is_preempted)
		process->has_own_pid_namespace =
			table->host->read_file &&
			procfs_inner_tid(table->host, task->tid) != task->tid;
	pthread_mutex_unlock(&process->lock);
}

struct task *task_table_find(const struct task_table *table, int32_t tid)
{
	return table_get(&table->tasks, (uint32_t)tid);
}

struct process *task_table_find_process(const struct task_table *table, int32_t pid)
{
	return table_get(&table->processes, (uint32_t)pid);
}

struct process *task_table_claim(struct task_table *table, int32_t pid, int32_t tid,
				 struct task **task)
{
	int64_t deadline = 0;

	do {
		if (pthread_mutex_trylock(&table->lock) == 0) {
			struct process *process = task_table_find_process(table, pid);
			bool is_claimed = process && pthread_mutex_trylock(&process->lock) == 0;

			*task = task_table_find(table, tid);
			if (*task && (*task)->process != process)
				*task = NULL;
			pthread_mutex_unlock(&table->lock);
			if (!process || is_claimed)
				return process;
		}
		deadline = deadline ? deadline : clock_now() + MAX_SPINNING;
	} while (clock_now() < deadline);
	return NULL;
}

static struct process *add_process(struct task_table *table, int32_t pid)
{
	struct process *process = memory_allocate(1, sizeof(*process));

	*process = (struct process){ .host = table->host,
				     .pid = pid,
				     .maps = { .host = table->host, .pid = pid },
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .program_serial = ++table->programs,
				     .descriptor = -1 };
	process_runtime_init(&process->runtime, table->host, pid);
	cpu_clock_reset(&process->clock);
	table_put(&table->processes, (uint32_t)pid, process);
	return process;
}

struct task *task_table_add(struct task_table *table, int32_t pid, int32_t tid, int64_t time)
{
	struct process *process = task_table_find_process(table, pid);
	struct task *task = memory_allocate(1, sizeof(*task));

	pthread_mutex_lock(&table->lock);
	if (!process)
		process = add_process(table, pid);
	*task = (struct task){ .tid = tid,
			       .process = process,
			       .next = process->tasks,
			       .link = &process->tasks,
			       .known_at = time,
			       .account.clock = &process->clock };
	if (task->next)
		task->next->link = &task->next;
	process->tasks = task;
	process->live_tasks++;
	table_put(&table->tasks, (uint32_t)task->tid, task);
	pthread_mutex_unlock(&table->lock);
	return task;
}

static void destroy_task(struct task_table *table, struct task *task)
{
	struct process *process = task->process;

	*task->link = task->next;
	if (task->next)
		task->next->link = task->link;
	account_deinit(&task->account);
	free(task->stack.frames.items);
	task_probe_deinit(&task->polled.probe);
	free(task->waker);
	label_logs_clear(&task->labels);
	free(task);
	if (process->tasks)
		return;
	task_table_forget_code(table, process);
	descriptor_close(&process->descriptor);
	free(process);
}

void task_table_remove(struct task_table *table, struct task *task)
{
	struct process *process = task->process;

	pthread_mutex_lock(&table->lock);
	table_remove(&table->tasks, (uint32_t)task->tid);
	if (process->tasks == task && !task->next)
		table_remove(&table->processes, (uint32_t)process->pid);
	pthread_mutex_unlock(&table->lock);

	/* Waits for any reader that has claimed the process, and may be using the task. */
	pthread_mutex_lock(&process->lock);
	pthread_mutex_unlock(&process->lock);
	destroy_task(table, task);
}

void task_table_deinit(struct task_table *table)
{
	TABLE_FOR_EACH(entry, &table->tasks)
		destroy_task(table, entry->pointer);
	table_deinit(&table->tasks);
	table_deinit(&table->processes);
}
