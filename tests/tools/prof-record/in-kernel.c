/*
 * in-kernel PID TID
 *
 * Samples a thread that is blocked as the recorder does one that an ordinary user's timer has found
 * in the kernel: with no registers and no copy of the stack. Prints its frames, root first.
 * Then it prints whether the process is preempted: now, after much system time, and seconds later.
 */
#include "host/live.h"
#include "process/capture.h"
#include "support/last_sample.h"

static void apply(struct process_model *model, struct observation *observation)
{
	if (observation)
		process_model_apply(model, observation);
	free(observation);
}

/* Charges the thread with system time that has no stack. Returns how many processes are preempted.
 */
static size_t spend_in_kernel(struct process_model *model, const struct task *task, int64_t time,
			      int64_t amount)
{
	struct task_table *tasks = process_model_tasks(model);

	apply(model, observation_of_gap(time, task->process->pid, task->tid, GAP_KERNEL, amount));
	task_table_find_runtime(tasks, task, ANY_LANGUAGE);
	return tasks->interpreters;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	int32_t pid = (int32_t)strtol(argv[1], NULL, 10);
	int32_t tid = (int32_t)strtol(argv[2], NULL, 10);
	SCOPED(last_sample) last = { 0 };
	SCOPED(capture) capture = { 0 };
	AUTO(queue) queue = queue_create(QUEUE_LIMIT);
	AUTO(process_model) model = process_model_create(
		&(struct process_model_options){ .language = ANY_LANGUAGE,
						 .rules = { .period = 1, .follows_threads = true },
						 .host = live_host(),
						 .output = last_sample_output(&last) });

	apply(model, observation_of_state(OBSERVED_ATTACH, clock_now(), pid, tid, STATE_RUNNING));
	procfs_observe_mappings(live_host(), pid, clock_now(), queue);
	for (struct observation *next; (next = queue_pop(queue, INT64_MAX));)
		apply(model, next);

	/* An earlier sample in its own code tells that it is a Java thread. */
	struct task *task = task_table_find(process_model_tasks(model), tid);

	apply(model,
	      capture_blocked(&capture, task, (struct observed_sample){ .weight = 1 }, false));
	apply(model, capture_task(&capture, task,
				  (struct observed_sample){ .cause = CAUSE_KERNEL,
							    .registers = &(struct registers){ 0 },
							    .weight = 1,
							    .flags = OBSERVED_SCRIPT }));
	for (size_t i = 0; i < last.sample.depth; i++) {
		const struct frame *frame = last.sample.frames[i];

		if (frame->kind == FRAME_SCRIPT)
			printf("%s %s:%u\n", frame->name, frame->symbols->file,
			       frame->symbols->line);
		else
			puts(frame->name);
	}

	int64_t now = clock_now();

	printf("preempted %zu", spend_in_kernel(model, task, now, MILLISECOND));
	printf(" %zu", spend_in_kernel(model, task, now, 30 * MILLISECOND));
	printf(" %zu\n", spend_in_kernel(model, task, now + 2 * SECOND, 1));
	return 0;
}
