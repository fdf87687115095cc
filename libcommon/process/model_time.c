/* Takes samples, switches and clocks to the accounts of their threads. */
#include "process/model_private.h"

void model_list_if_blocked(struct process_model *model, struct task *task)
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

static bool is_duplicate(struct task *task, const struct observation *observation)
{
	task->origin = MAX(task->origin, observation->origin);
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
	task->account.estimates_preemptions |=
		task->stack.flaws.cut && model->resolver.go.has_lacked_context;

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
	struct task *task = model_enter_task(model, observation);

	if (is_duplicate(task, observation)) {
		model->accounts.counted += seen->cause == CAUSE_SWITCH ? 0 : seen->weight;
		return;
	}
	if (!account_wants_stack(&model->accounts, &task->account, observation))
		return;
	if (!seen->gap && !resolve(model, task, observation))
		return;
	if (seen->cause == CAUSE_KERNEL)
		task->process->runtime.kernel_time += seen->weight;
	task->cgroup = seen->cgroup ? seen->cgroup : task->cgroup;
	account_sample(&model->accounts, &task->account, observation);
}

static void apply_switch(struct process_model *model, const struct observation *observation)
{
	struct task *task = model_enter_task(model, observation);

	if (is_duplicate(task, observation))
		return;

	/* The news of its birth has been lost. */
	if (!task->account.is_open && !task->has_ended)
		account_open(&task->account, model->time, observation->state);
	account_switch(&model->accounts, &task->account, observation);
	model_list_if_blocked(model, task);
	if (observation->state == STATE_RUNNING)
		free(TAKE(task->waker));
}

static void apply_process_clock(struct process_model *model, const struct observation *observation)
{
	struct process *process = task_table_find_process(&model->tasks, observation->pid);
	struct task *leader = task_table_find(&model->tasks, observation->pid);
	size_t running = 0;

	if (!process || model->time < model->accounts.switches_lost_until)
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
	int64_t missed = MAX(observation->total - accounts->counted, 0);

	/* In wall mode each thread has been charged its lost time already. */
	if (accounts->rules.counts_waits)
		return;
	accounts->counted += missed;
	account_add_missed(accounts, &model_enter_task(model, observation)->account,
			   accounts->samples_lost_until ? GAP_LOST : GAP_UNSAMPLED, missed);
}

static void apply_loss(struct process_model *model, const struct observed_loss *loss)
{
	struct accounts *accounts = &model->accounts;

	if (loss->kind == LOSS_BY_THROTTLING)
		accounts->throttled_until = MAX(accounts->throttled_until, loss->until);
	else if (loss->kind != LOSS_OF_SIDEBAND)
		accounts->samples_lost_until = MAX(accounts->samples_lost_until, loss->until);
	if (loss->kind != LOSS_OF_SWITCHES)
		return;
	accounts->switches_lost_until = MAX(accounts->switches_lost_until, loss->until);
	TABLE_FOR_EACH(entry, &model->tasks.tasks) {
		struct task *task = entry->pointer;

		account_lose_track(accounts, &task->account, model->time);
		cpu_clock_reset(&task->process->clock);
		model_list_if_blocked(model, task);
	}
}

void model_account_time(struct process_model *model, const struct observation *observation)
{
	if (observation->type == OBSERVED_SAMPLE && observation->sample.cause == CAUSE_WAKING)
		apply_waking(model, observation);
	else if (observation->type == OBSERVED_SAMPLE)
		apply_sample(model, observation);
	else if (observation->type == OBSERVED_SWITCH)
		apply_switch(model, observation);
	else if (observation->type == OBSERVED_THREAD_CLOCK)
		account_read_clock(&model->accounts, &model_enter_task(model, observation)->account,
				   observation);
	else if (observation->type == OBSERVED_PROCESS_CLOCK)
		apply_process_clock(model, observation);
	else if (observation->type == OBSERVED_COUNTER)
		apply_counter(model, observation);
	else if (observation->type == OBSERVED_LOSS)
		apply_loss(model, &observation->loss);
}
