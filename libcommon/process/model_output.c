/* Turns what the model knows into the stream's threads, samples and process records. */
#include "base/clock.h"
#include "process/model_private.h"
#include "stream/wait_labels.h"

static const struct thread *thread_of(struct process_model *model, struct task *task)
{
	if (!task->thread)
		task->thread = catalog_thread(
			&model->catalog,
			&(struct thread){ .comm = task->comm,
					  .pid = task->process->pid,
					  .tid = task->tid,
					  .recording_id = model->options.recording_id,
					  .host = model->options.host->name });
	return task->thread;
}

void model_announce_process(struct process_model *model, struct process *process)
{
	struct host *host = model->options.host;
	struct model_output *output = model->options.output;
	const struct task *leader = task_table_find(&model->tasks, process->pid);
	struct process_info info = {
		.recording_id = model->options.recording_id,
		.pid = process->pid,
		.parent = process->details.parent ? process->details.parent : UNKNOWN_ID,
		.start = process->details.start,
		.end = process->ended_at ? time_add(process->ended_at, host->epoch_offset) : 0,
		.program = process->program,
		.command = process->details.command,
	};

	process->is_announced = true;
	if (!output->process || process->pid <= 0)
		return;
	if (!info.program && leader && leader->comm[0])
		info.program = leader->comm;
	if (process->ended_at && host->read_exit_status)
		info.status = host->read_exit_status(host, process->pid, process->descriptor);
	output->process(output, &info);
}

/*
 * A forked process has its parent's command until it calls setproctitle(), as a server's workers
 * do. No event tells of that, so the command is read again whenever the process's age has doubled.
 */
static void follow_title(struct process_model *model, const struct task *task)
{
	struct host *host = model->options.host;
	struct process *process = task->process;
	struct process_details now = { 0 };

	if (!process->title_due || model->time < process->title_due || !host->describe_process)
		return;
	int64_t age = time_add(model->time, host->epoch_offset) - process->details.start;
	process->title_due = time_add(model->time, MAX(age, 50 * MILLISECOND));
	host->describe_process(host, process->pid, task->comm, &now);
	if (now.command && strcmp(now.command, process->details.command ?: "") != 0) {
		free(process->details.command);
		process->details.command = TAKE(now.command);
		process->is_announced = false;
	}
	free(now.command);
}

static void add_label(struct process_model *model, const char *key, const char *value)
{
	if (value)
		*PUSH(&model->labels.labels) = (struct label){ key, value };
}

/* Sets the sample's labels. Returns whether it lies inside a region. */
static bool label_sample(struct process_model *model, const struct task *task,
			 struct sample *sample)
{
	struct host *host = model->options.host;
	const struct label_set *common = model->options.labels;
	const struct process_runtime *runtime = &task->process->runtime;
	const char *cgroup =
		task->cgroup && host->find_cgroup ? host->find_cgroup(host, task->cgroup) : NULL;

	add_label(model, LABEL_LANGUAGE, runtime->is_shown ? runtime->kind->name : NULL);
	add_label(model, LABEL_WAKER, sample->state == STATE_BLOCKED ? task->waker : NULL);
	add_label(model, LABEL_CGROUP, cgroup);
	add_label(model, LABEL_CONTAINER,
		  cgroup ? container_of_cgroup(cgroup, &model->catalog) : NULL);
	for (size_t i = 0; common && i < common->count; i++)
		add_label(model, common->labels[i].key, common->labels[i].value);

	bool is_in_region =
		task->labels && label_draft_add_logs(&model->labels, task->labels, sample->time);

	sample->labels = label_draft_finish(&model->labels);
	return is_in_region;
}

void model_emit_sample(struct accounts *accounts, struct account *account,
		       const struct charge *charge)
{
	struct process_model *model = CONTAINER_OF(accounts, struct process_model, accounts);
	struct task *task = CONTAINER_OF(account, struct task, account);
	const struct frame *marker = NULL;
	struct sample sample = {
		.thread = thread_of(model, task),
		.frames = task->stack.frames.items,
		.depth = task->stack.frames.count,
		.time = MIN(model->time, accounts->end),
		.count = charge->count,
		.weight = (uint64_t)charge->weight,
		.syscall = charge->state == STATE_BLOCKED ? task->stack.syscall : NULL,
		.state = charge->state,
		.flags = task->stack.flags | (charge->is_estimated ? SAMPLE_ESTIMATED : 0),
	};

	if (charge->gap == GAP_KERNEL)
		task->process->runtime.kernel_time += charge->weight;
	if (charge->state == STATE_BLOCKED && !charge->gap && user_tasks_explain_wait(task))
		return;

	/* Lost samples are kept, since they may have been inside a region. */
	if (!label_sample(model, task, &sample) && model->options.regions_only &&
	    charge->gap != GAP_LOST)
		return;
	if (charge->gap) {
		marker =
			catalog_named_frame(&model->catalog, FRAME_MARKER, gap_marker(charge->gap));
		sample.frames = &marker;
		sample.depth = 1;
		sample.syscall = NULL;
		sample.flags = charge->gap == GAP_LOST ? SAMPLE_LOST : SAMPLE_ESTIMATED;
	}
	stack_problems_charge(&model->resolver.problems,
			      charge->gap ? (struct stack_flaws){ 0 } : task->stack.flaws,
			      (int64_t)sample.weight);
	follow_title(model, task);
	if (!task->process->is_announced)
		model_announce_process(model, task->process);
	model->options.output->sample(model->options.output, &sample, charge->gap);
}
