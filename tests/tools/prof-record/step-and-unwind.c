/*
 * step-and-unwind all|sp-and-pc|from-trap PROGRAM [ARGUMENT]...
 *
 * Runs a program one instruction at a time and unwinds it after each. The judge is a shadow stack
 * of the calls that were seen to happen, which owes nothing to the unwinder. Prints the stacks that
 * are cut or wrong, then how many were whole, cut and wrong.
 *
 * With sp-and-pc, the unwinder gets no other register. With from-trap, the program runs freely up
 * to a breakpoint instruction in a function that never returns, whose callers are taken on trust.
 */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/ptrace.h"
#include "base/clock.h"
#include "host/live.h"
#include "host/procfs.h"
#include "support/last_sample.h"

enum { MAX_STEPS = 400000, MAX_CALLS = 512, COPY_SIZE = 65536, PAGE_MASK_BITS = 0xfff };
enum { MAX_INSTRUCTION_SIZE = 15 };

struct call {
	uint64_t return_address;
	uint64_t slot; /* it is over once the stack pointer is above this */
};

struct stepper {
	pid_t pid;
	bool sp_and_pc_only;
	bool starts_at_trap;
	struct process_model *model;
	const struct sample *sample; /* the model's last */
	struct user_regs_struct now;
	struct call calls[MAX_CALLS];
	size_t depth;
	bool is_landing; /* an exception has dropped its frames, and has yet to jump */
	unsigned whole;
	unsigned cut;
	unsigned wrong;
};

static size_t read_memory(const struct stepper *stepper, uint64_t address, void *bytes, size_t size)
{
	struct iovec local = { bytes, size };
	struct iovec remote = { (void *)address, size };
	ssize_t count = process_vm_readv(stepper->pid, &local, 1, &remote, 1, 0);

	return count < 0 ? 0 : (size_t)count;
}

static void observe_mappings(const struct stepper *stepper)
{
	SCOPED(buffer) text = { 0 };
	struct observation observation = { .type = OBSERVED_MAPPING,
					   .time = clock_now(),
					   .pid = stepper->pid,
					   .tid = stepper->pid };

	procfs_read(live_host(), &text, "/proc/%d/maps", stepper->pid);
	for (char *rest = buffer_text(&text); rest;)
		if (procfs_parse_mapping(strsep(&rest, "\n"), &observation.mapping))
			process_model_apply(stepper->model, &observation);
}

static void push_call(struct stepper *stepper, uint64_t return_address, uint64_t slot)
{
	if (stepper->depth == MAX_CALLS)
		abort();
	stepper->calls[stepper->depth++] = (struct call){ return_address, slot };
}

static void follow_step(struct stepper *stepper, bool entered_handler)
{
	struct user_regs_struct before = stepper->now;
	const struct user_regs_struct *now = &stepper->now;
	uint64_t top = 0;

	ptrace(PTRACE_GETREGS, stepper->pid, NULL, &stepper->now);
	read_memory(stepper, now->rsp, &top, sizeof(top));
	if (entered_handler) {
		push_call(stepper, before.rip, now->rsp + 8);
		push_call(stepper, top, now->rsp);
	} else if (now->rsp == before.rsp - 8 && top - before.rip - 2 < 14) {
		push_call(stepper, top, now->rsp);
	}
	while (stepper->depth && stepper->calls[stepper->depth - 1].slot < now->rsp) {
		stepper->depth--;
		stepper->is_landing = true;
	}
	if (now->rip - before.rip > MAX_INSTRUCTION_SIZE)
		stepper->is_landing = false;
	if (stepper->is_landing && stepper->depth &&
	    stepper->calls[stepper->depth - 1].slot == now->rsp)
		stepper->calls[stepper->depth - 1].return_address = top;
	if (now->orig_rax != UINT64_MAX)
		observe_mappings(stepper);
}

/* Frames have link-time addresses, which agree with run-time ones within the page. */
static bool agrees(const struct stepper *stepper, const struct sample *sample)
{
	bool is_cut = sample->flags & SAMPLE_TRUNCATED;
	size_t count = sample->depth - is_cut;

	/* Between the two, the place where it will land stands for the caller. */
	size_t extra = stepper->is_landing && !is_cut && count == stepper->depth + 2;

	count -= extra;
	if (is_cut ? count > stepper->depth + 1 : count != stepper->depth + 1)
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t truth =
			i ? stepper->calls[stepper->depth - i].return_address : stepper->now.rip;

		if ((sample->frames[sample->depth - 1 - i - (i ? extra : 0)]->address ^ truth) &
		    PAGE_MASK_BITS)
			return false;
	}
	return true;
}

static void print_stack(const char *verdict, const struct sample *sample)
{
	printf("%s:", verdict);
	for (size_t i = sample->depth; i--;)
		if (sample->frames[i]->module)
			printf(" %s@%" PRIx64, module_name(sample->frames[i]->module),
			       sample->frames[i]->address);
	putchar('\n');
}

static const struct sample *unwind(struct stepper *stepper)
{
	static uint8_t copy[COPY_SIZE];
	const struct user_regs_struct *now = &stepper->now;
	struct ptrace_state state;

	ptrace_read_state(stepper->pid, &state);
	if (stepper->sp_and_pc_only)
		state.registers = registers_from_sp_and_pc(now->rsp, now->rip);

	struct observation observation = {
		.type = OBSERVED_SAMPLE,
		.pid = stepper->pid,
		.tid = stepper->pid,
		.sample.registers = &state.registers,
		.sample.weight = 1,
		.sample.stack = { now->rsp, copy, read_memory(stepper, now->rsp, copy, COPY_SIZE) },
	};

	process_model_apply(stepper->model, &observation);
	return stepper->sample;
}

static void judge(struct stepper *stepper)
{
	const struct sample *sample = unwind(stepper);

	if (!agrees(stepper, sample)) {
		stepper->wrong++;
		print_stack("wrong", sample);
	} else if (sample->flags & SAMPLE_TRUNCATED) {
		stepper->cut++;
		print_stack("cut", sample);
	} else {
		stepper->whole++;
	}
}

static void run_to_trap(struct stepper *stepper)
{
	ptrace(PTRACE_CONT, stepper->pid, NULL, NULL);
	waitpid(stepper->pid, NULL, 0);
	ptrace(PTRACE_GETREGS, stepper->pid, NULL, &stepper->now);
	observe_mappings(stepper);

	const struct sample *sample = unwind(stepper);

	for (size_t i = 0; i + 1 < sample->depth; i++)
		push_call(stepper, sample->frames[i]->address, UINT64_MAX);
}

/* Returns whether the program ran to a good end. */
static bool step_through(struct stepper *stepper)
{
	int status = 0;
	int delivered = 0;

	waitpid(stepper->pid, &status, 0);
	if (stepper->starts_at_trap)
		run_to_trap(stepper);
	else
		observe_mappings(stepper);
	for (int steps = 0; WIFSTOPPED(status) && steps < MAX_STEPS; steps++) {
		follow_step(stepper, delivered != 0);
		judge(stepper);
		delivered = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
		ptrace(PTRACE_SINGLESTEP, stepper->pid, NULL, (void *)(intptr_t)delivered);
		waitpid(stepper->pid, &status, 0);
	}
	if (WIFSTOPPED(status))
		kill(stepper->pid, SIGKILL);
	return status == 0;
}

/* The two take turns at each instruction, which is far quicker on one CPU. */
static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET((size_t)sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	stay_on_this_cpu();

	SCOPED(last_sample) last = { 0 };
	AUTO(process_model) model =
		last_sample_model(&last, live_host(), (struct account_rules){ 0 });
	struct stepper stepper = { .pid = fork(),
				   .sp_and_pc_only = strcmp(argv[1], "sp-and-pc") == 0,
				   .starts_at_trap = strcmp(argv[1], "from-trap") == 0,
				   .model = model,
				   .sample = &last.sample };

	if (stepper.pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(argv[2], argv + 2);
		_exit(127);
	}

	bool succeeded = stepper.pid > 0 && step_through(&stepper);
	printf("%u %u %u\n", stepper.whole, stepper.cut, stepper.wrong);
	return succeeded ? 0 : 1;
}
