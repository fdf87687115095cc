/*
 * Before a thread stops, the arm64 kernel has already decided whether to restart its system call,
 * and has forgotten the call's number. The result has overwritten the first argument. So a finished
 * call is told by the svc instruction just before the pc, and is restarted by hand.
 */
#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>

#include "arch/aarch64/aarch64.h"
#include "base/memory.h"

/* NT_PRSTATUS is a struct user_pt_regs: x0 to x30, and then these. */
enum { WORD_FP = 29, WORD_LINK, WORD_SP, WORD_PC, WORD_PSTATE, WORD_COUNT };
enum { WORD_SYSCALL_NUMBER = 8, MAX_LINE_SIZE = 256 };

static bool follows_svc(int32_t tid, uint64_t pc)
{
	return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, pc - AARCH64_INSTRUCTION_SIZE, NULL) ==
	       AARCH64_SVC_0;
}

/*
 * A handler returns to the same pc, but the first argument is lost by then. Unless the handler ran
 * on another stack, the record of its frame still lies just below sp.
 */
static bool follows_handler(int32_t tid, const uint64_t *words)
{
	uint64_t record = words[WORD_SP] - 2 * sizeof(uint64_t);

	return (uint64_t)ptrace(PTRACE_PEEKDATA, tid, record, NULL) == words[WORD_FP] &&
	       (uint64_t)ptrace(PTRACE_PEEKDATA, tid, record + sizeof(uint64_t), NULL) ==
		       words[WORD_LINK];
}

/* Finds the line of /proc/TID/`name` that begins with `prefix`, and reads the number after it. */
static bool read_proc_number(int32_t tid, const char *name, const char *prefix, uint64_t *number)
{
	char line[MAX_LINE_SIZE];
	bool found = false;

	snprintf(line, sizeof(line), "/proc/%" PRId32 "/%s", tid, name);
	FILE *file = fopen(line, "re");

	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = text_has_prefix(line, prefix);
	if (found)
		*number = strtoull(line + strlen(prefix), NULL, 16);
	fclose(file);
	return found;
}

/* The kernel keeps the argument in orig_x0, and shows that only while the call has a number. */
static bool read_first_argument(int32_t tid, uint64_t *argument)
{
	const int32_t any_call = 0;
	const int32_t no_call = -1;

	if (!ptrace_put_register_set(tid, NT_ARM_SYSTEM_CALL, &any_call, sizeof(any_call)))
		return false;
	bool found = read_proc_number(tid, "syscall", "0 ", argument);

	return ptrace_put_register_set(tid, NT_ARM_SYSTEM_CALL, &no_call, sizeof(no_call)) && found;
}

/* The call is the one that x8 names, if there has been any. */
static void parse_state(const uint64_t *words, struct ptrace_state *state)
{
	struct finished_syscall *call = &state->syscall;

	for (unsigned i = 0; i <= WORD_PC; i++)
		registers_set(&state->registers, arch_aarch64.perf_registers.numbers[i], words[i]);
	memcpy(call->arguments, words, sizeof(call->arguments));
	call->number = (int32_t)words[WORD_SYSCALL_NUMBER];
	call->result = (int64_t)words[0];
}

/* A call that is to go on has the pc back at its svc instruction, and its first argument. */
static bool was_interrupted(const struct ptrace_state *state, const uint32_t code[2])
{
	return code[1] == AARCH64_SVC_0 ||
	       (code[0] == AARCH64_SVC_0 && state->syscall.result == -EINTR);
}

static bool read_state(int32_t tid, struct ptrace_state *state)
{
	struct finished_syscall *call = &state->syscall;
	uint64_t words[WORD_COUNT] = { 0 };
	size_t size = ptrace_get_register_set(tid, NT_PRSTATUS, words, sizeof(words));

	/* A 32-bit thread fills a smaller set, which is laid out differently. */
	if (size != sizeof(words)) {
		state->registers.foreign = size != 0;
		return size != 0;
	}
	parse_state(words, state);
	ptrace_get_register_set(tid, NT_ARM_TLS, &state->thread_pointer, sizeof(uint64_t));
	if (!follows_svc(tid, words[WORD_PC]) || follows_handler(tid, words) ||
	    !read_first_argument(tid, &call->arguments[0]))
		call->number = -1;
	return true;
}

/* Whether a signal is pending that the thread does not block, and has a handler for. */
static bool handler_is_due(int32_t tid)
{
	uint64_t own = 0;
	uint64_t shared = 0;
	uint64_t blocked = 0;
	uint64_t caught = 0;

	read_proc_number(tid, "status", "SigPnd:", &own);
	read_proc_number(tid, "status", "ShdPnd:", &shared);
	read_proc_number(tid, "status", "SigBlk:", &blocked);
	read_proc_number(tid, "status", "SigCgt:", &caught);
	return (own | shared) & ~blocked & caught;
}

static bool restart_syscall(int32_t tid, const struct finished_syscall *call)
{
	return handler_is_due(tid) || ptrace_begin_syscall(tid, call);
}

const struct ptrace_operations aarch64_ptrace = {
	.word_count = WORD_COUNT,
	.parse_state = parse_state,
	.was_interrupted = was_interrupted,
	.read_state = read_state,
	.restart_syscall = restart_syscall,
	.syscall_size = AARCH64_INSTRUCTION_SIZE,
	.pc_word = WORD_PC,
	.number_word = WORD_SYSCALL_NUMBER,
	.result_word = 0,
	.argument_words = { 0, 1, 2, 3, 4, 5 },
};
