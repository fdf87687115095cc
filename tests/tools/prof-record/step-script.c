/*
 * step-script PID TID FUNCTION
 *
 * Runs a thread of a script one instruction at a time, from one call of FUNCTION to the next, and
 * samples it after each. Whenever the script's frames differ from those before, it prints them,
 * with any marker frames. At the end it prints to standard error how many instructions there
 * were, and at how many of them the stack was marked. The script ends with it.
 * A turn that the garbage collector interrupts is passed over, so it fails if each one seems to be.
 *
 * With - for FUNCTION it takes one sample, and then prints the functions that are found without
 * the thread's stack, leaf first, as for an ordinary user's [kernel].
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/ptrace.h"
#include "base/clock.h"
#include "host/live.h"
#include "host/procfs.h"
#include "process/capture.h"
#include "support/last_sample.h"

enum { MAX_STEPS = 1000000, MAX_STEPS_TO_START = 20000, COPY_SIZE = 32768 };

struct stepper {
	int32_t pid;
	int32_t tid;
	struct process_model *model;
	const struct sample *sample; /* the model's last */
	struct capture capture;
};

static void observe_mappings(const struct stepper *stepper)
{
	SCOPED(buffer) text = { 0 };
	struct observation observation = { .type = OBSERVED_MAPPING,
					   .time = clock_now(),
					   .pid = stepper->pid,
					   .tid = stepper->tid };

	procfs_read(live_host(), &text, "/proc/%d/maps", stepper->pid);
	for (char *rest = buffer_text(&text); rest;)
		if (procfs_parse_mapping(strsep(&rest, "\n"), &observation.mapping))
			process_model_apply(stepper->model, &observation);
}

static void take_sample(struct stepper *stepper)
{
	static uint8_t copy[COPY_SIZE];
	struct ptrace_state state;

	ptrace_read_state(stepper->tid, &state);

	uint64_t sp = registers_sp(&state.registers);
	ssize_t size = process_vm_readv(stepper->pid, &(struct iovec){ copy, COPY_SIZE }, 1,
					&(struct iovec){ (void *)sp, COPY_SIZE }, 1, 0);
	struct observation observation = {
		.type = OBSERVED_SAMPLE,
		.time = clock_now(),
		.pid = stepper->pid,
		.tid = stepper->tid,
		.sample.registers = &state.registers,
		.sample.weight = 1,
		.sample.stack = { sp, copy, size < 0 ? 0 : (size_t)size },
	};

	capture_script(&stepper->capture,
		       task_table_find_process(process_model_tasks(stepper->model), stepper->pid),
		       NULL, stepper->tid, &observation.sample);
	process_model_apply(stepper->model, &observation);
}

/* A runtime may compile, or stop a thread, in any turn. */
static bool comes_by_chance(const char *marker)
{
	return !strcmp(marker, MARKER_COMPILE) || !strcmp(marker, MARKER_SAFEPOINT);
}

/* Root first. The caller frees the result. */
static char *describe(const struct sample *sample)
{
	SCOPED(buffer) text = { 0 };

	for (size_t i = 0; i < sample->depth; i++) {
		const struct frame *frame = sample->frames[i];

		if (frame->kind == FRAME_SCRIPT ||
		    (frame->kind == FRAME_MARKER && !comes_by_chance(frame->name)))
			buffer_printf(&text, "%s%s", text.size ? ";" : "", frame->name);
	}
	return text.size ? buffer_take_text(&text) : text_copy("native");
}

static bool step(int32_t tid)
{
	int status = 0;

	do {
		int signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		if (ptrace(PTRACE_SINGLESTEP, tid, NULL, (void *)(intptr_t)signal) != 0 ||
		    waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status))
			return false;
	} while (WSTOPSIG(status) != SIGTRAP);
	return true;
}

static bool halt(int32_t tid)
{
	return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 && waitpid(tid, NULL, __WALL) == tid;
}

/* The thread may have been halted in the garbage collector, which takes minutes in single steps. */
static void run_briefly(int32_t tid)
{
	ptrace(PTRACE_CONT, tid, NULL, NULL);
	usleep(1000);
	halt(tid);
}

static bool step_through(struct stepper *stepper, const char *function)
{
	AUTO_FREE char *before = text_copy("");
	bool is_armed = false; /* another function has run since FUNCTION did */
	SCOPED(buffer) turn = { 0 };
	size_t first = 0;
	size_t marked = 0;

	for (size_t steps = 1; steps < MAX_STEPS && step(stepper->tid); steps++) {
		if (!first && steps % MAX_STEPS_TO_START == 0) {
			run_briefly(stepper->tid);
			is_armed = false;
		}
		take_sample(stepper);

		AUTO_FREE char *now = describe(stepper->sample);
		const char *leaf = strrchr(now, ';');
		bool is_in_function = leaf && strcmp(leaf + 1, function) == 0;

		if (first && strstr(now, ";" MARKER_GC)) {
			run_briefly(stepper->tid);
			is_armed = false;
			first = marked = turn.size = 0;
			continue;
		}
		if (is_in_function && is_armed && first) {
			fputs(buffer_text(&turn), stdout);
			fprintf(stderr, "%zu instructions, %zu marked\n", steps - first, marked);
			return true;
		}
		if (is_in_function && is_armed)
			first = steps;
		if (now[0] != '[' && strcmp(now, "native") != 0)
			is_armed = !is_in_function;
		else if (first)
			marked++;
		if (first && strcmp(now, before) != 0)
			buffer_printf(&turn, "%s\n", now);
		free(before);
		before = TAKE(now);
	}
	return false;
}

static bool read_without_stack(struct stepper *stepper)
{
	struct observed_sample sample = { .registers = &(struct registers){ 0 } };

	take_sample(stepper);
	capture_script(&stepper->capture,
		       task_table_find_process(process_model_tasks(stepper->model), stepper->pid),
		       NULL, stepper->tid, &sample);
	for (size_t i = 0; i < sample.script_depth; i++)
		printf("%s:%u\n", sample.script_frames[i].function, sample.script_frames[i].line);
	return sample.script_depth;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	SCOPED(last_sample) last = { 0 };
	AUTO(process_model) model = process_model_create(
		&(struct process_model_options){ .language = ANY_LANGUAGE,
						 .host = live_host(),
						 .output = last_sample_output(&last) });
	struct stepper stepper = { .pid = (int32_t)strtol(argv[1], NULL, 10),
				   .tid = (int32_t)strtol(argv[2], NULL, 10),
				   .model = model,
				   .sample = &last.sample };

	if (ptrace(PTRACE_SEIZE, stepper.tid, NULL, (void *)PTRACE_O_EXITKILL) != 0 ||
	    !halt(stepper.tid)) {
		perror("step-script: cannot trace the thread");
		return 1;
	}
	observe_mappings(&stepper);

	bool succeeded = strcmp(argv[3], "-") != 0 ? step_through(&stepper, argv[3]) :
						     read_without_stack(&stepper);

	capture_deinit(&stepper.capture);
	return succeeded ? 0 : 1;
}
