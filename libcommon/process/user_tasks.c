#include "process/user_tasks.h"

#include "base/clock.h"
#include "base/hash.h"
#include "process/model_private.h"
#include "process/schedulers.h"
#include "stream/wait_labels.h"

/* Passes are on average no closer than this. */
#define MIN_INTERVAL (10 * MILLISECOND)

/* Between passes that find no tasks, and between searches that only serve the summary. */
#define IDLE_INTERVAL (40 * MILLISECOND)
#define SEARCH_INTERVAL (200 * MILLISECOND)

enum { MAX_EMPTY_PASSES = 25 };

/* A long wait is written in pieces of this length. */
#define PIECE SECOND

/* A pass finds no tasks in a process that exits, well before the model hears of that. */
#define EXIT_TIME (500 * MILLISECOND)

/* Readers of the stream join pieces that touch, so two waits are kept this far apart. */
#define GAP (2 * MICROSECOND)

/* A wait that the last pass has seen. */
struct user_wait {
	uint64_t pass;
	size_t stride;
	int64_t since;	 /* up to when it has been charged */
	bool has_lasted; /* two passes have seen it; otherwise it may be many short waits */
	enum thread_state state;
	struct task_stack stack;
	struct buffer texts; /* the task's name, the reason, and its labels, each with a NUL */
};

/* Those of one process. */
struct user_tasks {
	struct process_model *model;
	struct task proxy; /* stands for a thread in their samples, and has no id */
	size_t searched_regions;
	struct user_task_reader *reader; /* or NULL */
	struct user_task_pass pass;
	size_t empty_passes;
	struct table waits; /* by user_task.wait */
	int64_t seen_at;    /* when a pass that samples last found any; or 0 */
	int64_t uncounted;  /* weight that has not yet made up a period */
};

static void user_wait_destroy(struct user_wait *wait)
{
	free(wait->stack.frames.items);
	buffer_deinit(&wait->texts);
	free(wait);
}

void user_tasks_destroy(struct user_tasks *tasks)
{
	if (!tasks)
		return;
	TABLE_FOR_EACH(entry, &tasks->waits)
		user_wait_destroy(entry->pointer);
	table_deinit(&tasks->waits);
	if (tasks->reader)
		tasks->reader->destroy(tasks->reader);
	free(tasks);
}

void user_tasks_carry_over(struct user_tasks *tasks, struct catalog *catalog)
{
	if (!tasks)
		return;
	tasks->proxy.thread = NULL;
	TABLE_FOR_EACH(entry, &tasks->waits)
		task_stack_carry_over(&((struct user_wait *)entry->pointer)->stack, catalog);
}

static void emit(struct user_tasks *tasks, const struct user_wait *wait, struct charge charge)
{
	struct process_model *model = tasks->model;
	struct cursor texts = cursor_over(wait->texts.bytes, wait->texts.size);
	const char *name = cursor_string(&texts);
	const char *reason = cursor_string(&texts);

	*PUSH(&model->labels.labels) = (struct label){ LABEL_TASK, name };
	while (cursor_left(&texts)) {
		const char *key = cursor_string(&texts);

		*PUSH(&model->labels.labels) =
			(struct label){ strcmp(key, LABEL_TASK) ? key : "go_task",
					cursor_string(&texts) };
	}
	tasks->proxy.stack = wait->stack;
	tasks->proxy.stack.syscall = reason[0] ? reason : NULL;
	model_emit_sample(&model->accounts, &tasks->proxy.account, &charge);
}

static void charge_wait(struct user_tasks *tasks, struct user_wait *wait)
{
	const struct accounts *accounts = &tasks->model->accounts;
	int64_t now = MIN(tasks->model->time, accounts->end);
	int64_t weight =
		(now - MIN(MAX(wait->since, accounts->start), now)) * (int64_t)wait->stride;

	if (weight <= 0)
		return;
	wait->since = now;
	tasks->uncounted += weight;
	emit(tasks, wait,
	     (struct charge){ GAP_NONE, wait->state, weight,
			      (uint64_t)(tasks->uncounted / accounts->rules.period),
			      wait->stride > 1 || !wait->has_lasted });
	tasks->uncounted %= accounts->rules.period;
}

static void end_wait(struct user_tasks *tasks, uint64_t key)
{
	struct user_wait *wait = table_get(&tasks->waits, key);

	if (!wait)
		return;
	charge_wait(tasks, wait);
	user_wait_destroy(wait);
	table_remove(&tasks->waits, key);
}

static bool renew(struct user_task_pass *pass, uint64_t key)
{
	struct user_tasks *tasks = CONTAINER_OF(pass, struct user_tasks, pass);
	struct process_model *model = tasks->model;
	struct user_wait *wait = table_get(&tasks->waits, key);

	if (model->options.user_tasks == USER_TASKS_NOTICED)
		return true;
	if (!wait || wait->stride != pass->stride || wait->stack.flaws.script)
		return false;
	wait->pass = model->user_tasks.passes;
	wait->has_lasted = true;
	if (model->time - wait->since >= PIECE)
		charge_wait(tasks, wait);
	return true;
}

static struct task_stack resolve(struct user_tasks *tasks, const struct user_task *found)
{
	struct process *process = tasks->proxy.process;
	struct task scratch = { .tid = process->pid, .process = process };
	struct observation observation = { OBSERVED_SAMPLE, .time = tasks->model->time };
	struct observed_sample *seen = &observation.sample;

	seen->late = found->is_proved ? LATE_NONE : LATE_TASK_RAN;
	if (found->script) {
		seen->script_frames = found->script->items;
		seen->script_depth = found->script->count;
		seen->flags =
			OBSERVED_SCRIPT | (found->script->is_truncated ? OBSERVED_SCRIPT_CUT : 0);
	} else {
		seen->registers = found->registers;
		seen->stack = found->stack;
		seen->flags = OBSERVED_WHOLE_STACK;
	}
	stack_resolver_run(&tasks->model->resolver, &scratch, &observation);
	return scratch.stack;
}

static void add(struct user_task_pass *pass, const struct user_task *found)
{
	static const enum thread_state states[] = { [USER_TASK_WAITING] = STATE_BLOCKED,
						    [USER_TASK_READY] = STATE_RUNNABLE,
						    [USER_TASK_RUNNING] = STATE_RUNNING };
	struct user_tasks *tasks = CONTAINER_OF(pass, struct user_tasks, pass);
	struct process_model *model = tasks->model;
	struct user_wait *wait = memory_allocate(1, sizeof(*wait));
	const char *reason = found->reason ?: "";

	*wait = (struct user_wait){ .pass = model->user_tasks.passes,
				    .stride = pass->stride,
				    .since = model->time + GAP,
				    .state = states[found->state],
				    .stack = resolve(tasks, found) };
	buffer_add(&wait->texts, found->name, strlen(found->name) + 1);
	buffer_add(&wait->texts, reason, strlen(reason) + 1);
	buffer_add(&wait->texts, found->labels.next, cursor_left(&found->labels));
	if (pass->wants_all) {
		emit(tasks, wait, (struct charge){ GAP_NONE, wait->state, 1, 1, false });
		user_wait_destroy(wait);
		return;
	}
	end_wait(tasks, found->wait);
	table_put(&tasks->waits, found->wait, wait);
}

static void end_unseen_waits(struct user_tasks *tasks)
{
	LIST_OF(uint64_t) ended = { 0 };

	TABLE_FOR_EACH(entry, &tasks->waits)
		if (((struct user_wait *)entry->pointer)->pass != tasks->model->user_tasks.passes)
			*PUSH(&ended) = entry->key;
	for (size_t i = 0; i < ended.count; i++)
		end_wait(tasks, ended.items[i]);
	free(ended.items);
}

/* Opens a reader, if the process has mapped more since the last call and needs one. */
static void prepare(struct process_model *model, struct process *process)
{
	struct user_tasks *tasks = process->user_tasks;

	if (!tasks) {
		tasks = process->user_tasks = memory_allocate(1, sizeof(*tasks));
		*tasks = (struct user_tasks){
			.model = model,
			.proxy = { .tid = UNKNOWN_ID, .process = process },
			.pass = { renew, add,
				  .wants_all = model->options.user_tasks == USER_TASKS_LISTED },
		};
	}
	if (tasks->reader || tasks->searched_regions == process->space.count)
		return;
	tasks->searched_regions = process->space.count;

	const struct task *leader = task_table_find(&model->tasks, process->pid) ?: process->tasks;

	task_table_find_runtime(&model->tasks, process->tasks, model->options.language);
	task_rename(&tasks->proxy, leader->comm);
	tasks->proxy.cgroup = leader->cgroup;

	AUTO(error) refusal = scheduler_open(process, &tasks->reader);

	if (tasks->reader)
		tasks->pass.inner_pid = procfs_inner_tid(process->host, process->pid);
	if (refusal && model->options.user_tasks != USER_TASKS_NOTICED)
		stack_problems_note(&model->resolver.problems, NOTE_UNREADABLE_TASKS,
				    "%s, so the tasks of process %d are not shown",
				    refusal->message, process->pid);
}

/* Returns how many tasks the process has. */
static size_t read_process(struct process_model *model, const struct process *process, int64_t now)
{
	struct stack_problems *problems = &model->resolver.problems;
	struct user_tasks *tasks = process->user_tasks;

	if (!tasks || !tasks->reader)
		return 0;
	tasks->pass.time = now;
	tasks->pass.random = hash_number(model->user_tasks.passes, (uint64_t)now);
	tasks->reader->read(tasks->reader, &tasks->pass);
	end_unseen_waits(tasks);

	size_t count = tasks->pass.count;

	/* A Go program has goroutines from its first moments on. */
	if (!count && tasks->reader->is_scheduler && !tasks->seen_at &&
	    (++tasks->empty_passes == MAX_EMPTY_PASSES || tasks->pass.wants_all))
		stack_problems_note(problems, NOTE_UNREADABLE_TASKS,
				    "the goroutines of process %d cannot be found in its memory",
				    process->pid);
	if (count && model->options.user_tasks == USER_TASKS_NOTICED)
		stack_problems_note(
			problems, NOTE_UNSHOWN_TASKS,
			"the waits of the %s of process %d are not shown; --tasks shows them",
			tasks->reader->noun, process->pid);
	if (count && model->options.user_tasks == USER_TASKS_SAMPLED) {
		model->user_tasks.most = MAX(model->user_tasks.most, count);
		tasks->seen_at = model->time;
	}
	return count;
}

static void look_for_unreadable(struct process_model *model, int64_t now)
{
	struct stack_problems *problems = &model->resolver.problems;

	if (now < model->user_tasks.next_search || problems->notes[NOTE_UNREADABLE_TASKS])
		return;
	model->user_tasks.next_search = now + SEARCH_INTERVAL;
	TABLE_FOR_EACH(entry, &model->tasks.processes) {
		const struct process *process = entry->pointer;
		const char *what = scheduler_find_unreadable(process);

		if (what)
			stack_problems_note(
				problems, NOTE_UNREADABLE_TASKS,
				"the waits of %s in process %d are not shown: they cannot be seen from outside",
				what, process->pid);
	}
}

/* Returns when the next pass is due: at random, so that passes do not beat with the program. */
static int64_t sample_processes(struct process_model *model, int64_t now)
{
	struct host *host = model->options.host;
	int64_t start = host->read_clock(host, CLOCK_THREAD_CPUTIME_ID);
	size_t count = 0;

	model->user_tasks.passes++;
	TABLE_FOR_EACH(entry, &model->tasks.processes)
		count += read_process(model, entry->pointer, now);

	int64_t cost = host->read_clock(host, CLOCK_THREAD_CPUTIME_ID) - start;
	int64_t least = MAX(count ? MIN_INTERVAL : IDLE_INTERVAL,
			    MIN(model->accounts.rules.period, SECOND));
	int64_t affordable = pass_pace_interval(&model->user_tasks.pace, now, cost, count);
	int64_t mean = MAX(least, affordable);

	return now + mean / 2 + (int64_t)(hash_number(0, (uint64_t)now) % (uint64_t)mean);
}

int64_t process_model_read_user_tasks(struct process_model *model, int64_t horizon, int64_t now)
{
	if (!model->options.user_tasks)
		return INT64_MAX;
	model->time = MAX(model->time, horizon);
	look_for_unreadable(model, now);
	TABLE_FOR_EACH(entry, &model->tasks.processes) {
		struct process *process = entry->pointer;

		if (!process->live_tasks || model->resolver.problems.notes[NOTE_UNSHOWN_TASKS])
			continue;
		prepare(model, process);
		if (model->options.user_tasks != USER_TASKS_SAMPLED)
			read_process(model, process, now);
	}
	return model->options.user_tasks == USER_TASKS_SAMPLED ? sample_processes(model, now) :
								 now + SEARCH_INTERVAL;
}

static void charge_process(struct process *process)
{
	if (process->user_tasks)
		TABLE_FOR_EACH(entry, &process->user_tasks->waits)
			charge_wait(process->user_tasks, entry->pointer);
}

void process_model_charge_user_tasks(struct process_model *model)
{
	TABLE_FOR_EACH(entry, &model->tasks.processes)
		charge_process(entry->pointer);
}

void user_tasks_end(struct process *process)
{
	charge_process(process);
	user_tasks_destroy(TAKE(process->user_tasks));
}

static bool are_sampled(const struct user_tasks *tasks)
{
	return tasks && tasks->seen_at &&
	       (tasks->pass.count || tasks->model->time - tasks->seen_at < EXIT_TIME);
}

bool user_tasks_poll_again(const struct task *thread)
{
	return thread->idle_sp && thread->stack.sp == thread->idle_sp &&
	       scheduler_polls(&thread->stack) && are_sampled(thread->process->user_tasks);
}

bool user_tasks_explain_wait(struct task *thread)
{
	const struct user_tasks *tasks = thread->process->user_tasks;

	if (!are_sampled(tasks) || thread == &tasks->proxy ||
	    !(user_tasks_poll_again(thread) || scheduler_is_idle(tasks->reader, &thread->stack)))
		return false;
	thread->idle_sp = thread->stack.sp;
	return true;
}
