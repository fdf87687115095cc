#include "process/stack_problems.h"

#include <unistd.h>

#include "base/hash.h"
#include "process/tasks.h"

enum {
	MAX_CAUSES_TOLD = 5,
	RARE = 200, /* a cause of less than one part in so many is not worth a line */
	RARE_WITHOUT_NAME = 20,
};

const char cut_in_script[] = "where the runtime's frames could not be followed";
const char cut_in_live_stack[] =
	"because the rest could not be read while the thread stayed off-CPU";

/* A runtime that generates code, and how to have it name that. */
struct generator {
	const char *kind; /* the word of --lang, or NULL if --lang does not read it */
	const char *file; /* without a kind: how the name of its executable or library begins */
	const char *advice;
};

static const struct generator generators[] = {
	{ "java", NULL, "Java writes a perf map on jcmd PID Compiler.perfmap" },
	{ "node", NULL, "node writes a perf map with --perf-basic-prof" },
	{ "python", NULL, "Python writes a perf map with -X perf" },
	{ "ruby", NULL, "Ruby writes a perf map with --yjit-perf" },
	{ "php", NULL, "PHP writes a perf map with opcache.jit_debug=16" },
	{ NULL, "libcoreclr.", ".NET writes a perf map with DOTNET_PerfMapEnabled=1" },
	{ NULL, "beam.", "Erlang writes a perf map with erl +JPperf true" },
	{ NULL, "luajit", "LuaJIT writes a perf map if it is built with -DLUAJIT_USE_PERFTOOLS" },
	{ NULL, "libluajit",
	  "LuaJIT writes a perf map if it is built with -DLUAJIT_USE_PERFTOOLS" },
	{ NULL, "libpypy", "--lang does not read PyPy" },
};

void stack_problems_deinit(struct stack_problems *tally)
{
	for (size_t i = 0; i < tally->cause_count; i++)
		free(tally->causes[i].explanation);
	for (size_t i = 0; i < NOTE_COUNT; i++)
		free(tally->notes[i]);
}

/* A new cause has no explanation yet. With no room left, it takes the place of the rarest. */
static struct flaw_cause *find_cause(struct stack_problems *tally, uint64_t key)
{
	struct flaw_cause *place = &tally->causes[0];

	for (struct flaw_cause *each = place; each < tally->causes + tally->cause_count; each++) {
		if (each->key == key)
			return each;
		if (each->weight < place->weight)
			place = each;
	}
	if (tally->cause_count < MAX_FLAW_CAUSES)
		place = &tally->causes[tally->cause_count++];
	free(place->explanation);
	*place = (struct flaw_cause){ .key = key };
	return place;
}

struct flaw_cause *stack_problems_find(struct stack_problems *tally, const char *text, ...)
{
	SCOPED(buffer) explanation = { 0 };
	uint64_t key = 0;
	va_list rest;

	va_start(rest, text);
	for (const char *part = text; part; part = va_arg(rest, const char *))
		key = hash_text(key, part);
	va_end(rest);

	struct flaw_cause *cause = find_cause(tally, key);

	if (cause->explanation)
		return cause;
	va_start(rest, text);
	for (const char *part = text; part; part = va_arg(rest, const char *))
		buffer_add_text(&explanation, part);
	va_end(rest);
	cause->explanation = buffer_take_text(&explanation);
	return cause;
}

struct flaw_cause *stack_problems_cut(struct stack_problems *tally, const char *where)
{
	struct flaw_cause *cause = find_cause(tally, (uintptr_t)where);

	if (!cause->explanation)
		cause->explanation = text_format("is cut %s", where);
	return cause;
}

/* A JVM needs frame pointers only if its own tables cannot be read. */
static bool is_unreadable_java(const struct process *process)
{
	const struct process_runtime *found = &process->runtime;

	return found->refusal && strcmp(found->kind->name, "java") == 0;
}

struct flaw_cause *stack_problems_of_walk(struct stack_problems *tally, const struct walk *walk,
					  const struct observed_sample *seen,
					  const struct process *process, bool has_script)
{
	const struct walked_frame *last = walk->depth ? &walk->frames[walk->depth - 1] : NULL;
	const struct binary *binary = last ? last->place.owner : NULL;
	const struct site *site = last ? last->site : NULL;
	const char *where;

	if ((seen->registers && seen->registers->foreign) ||
	    (binary && binary->elf && !binary->sites))
		where = "to one frame: a 32-bit or foreign program cannot be unwound; "
			"build it for x86-64 or aarch64";
	else if (walk->end == WALK_NO_START)
		where = "because the thread was not in any code known to be mapped";
	else if (seen->flags & OBSERVED_CALL_SITES)
		where = "where the processor's record of calls ends; "
			"perf record --call-graph dwarf goes further";
	else if (walk->end == WALK_TOO_DEEP)
		where = "at the limit of 16,000 frames";
	else if (walk->end == WALK_NO_FRAME_POINTER)
		where = "at a frame of variable size, which cannot be measured "
			"while its thread is blocked";
	else if (binary && !binary->elf)
		return stack_problems_find(tally, "is cut for want of a file (",
					   binary->failure->message, "); ", binary->failure->remedy,
					   NULL);
	else if (walk->end == WALK_OUT_OF_STACK && (seen->flags & OBSERVED_WHOLE_STACK))
		where = cut_in_live_stack;
	else if (walk->end == WALK_OUT_OF_STACK)
		where = "where the kernel's copy of the stack ends; prof-record --deep reads on";
	else if (!binary && has_script)
		where = cut_in_script;
	else if (!binary && is_unreadable_java(process))
		where = "in generated code without frame pointers; "
			"Java keeps them with -XX:+PreserveFramePointer";
	else if (!binary)
		where = "in generated code without frame pointers";
	else if (site && site->rule &&
		 (site->is_trampoline || site->rule->cfa.kind == RECIPE_UNKNOWN))
		where = "where the thread changes stacks, as in Go's runtime, longjmp(), "
			"an exception or the return from a signal";
	else if (walk->method == UNWIND_FRAME_POINTERS || !seen->registers)
		where = "where frame pointers end; build with -fno-omit-frame-pointer, "
			"or record without fp (in perf, with --call-graph dwarf)";
	else
		return stack_problems_find(tally, "is cut in ", binary->elf->name,
					   ", where call frame information is missing or wrong; "
					   "build it with -fasynchronous-unwind-tables",
					   NULL);
	return stack_problems_cut(tally, where);
}

/* Returns NULL if the process names its code already. */
static const char *advise_on_names(const struct process *process)
{
	const struct runtime_kind *kind = process->runtime.kind;

	if (process->jit && jit_names_are_written(process->jit))
		return NULL;
	for (const struct generator *each = generators; each < generators + COUNT_OF(generators);
	     each++)
		if (kind ? each->kind && strcmp(each->kind, kind->name) == 0 :
			   each->file && address_space_has_file(&process->space, each->file))
			return each->advice;
	return "have the runtime write a perf map";
}

struct flaw_cause *stack_problems_nameless(struct stack_problems *tally,
					   const struct process *process)
{
	const char *advice = advise_on_names(process);
	struct flaw_cause *cause = stack_problems_find(tally, "has generated code without a name",
						       advice ? "; " : NULL, advice, NULL);

	cause->is_about_names = true;
	return cause;
}

struct flaw_cause *stack_problems_script(struct stack_problems *tally, const char *marker,
					 enum late_cause late)
{
	static const char *const explanations[LATE_CAUSE_COUNT] = {
		[LATE_NONE] = "the runtime had only just started, or its frames were unreadable; "
			      "a longer run has fewer",
		[LATE_NOT_PREEMPTED] = "the thread had moved on before the recorder got its CPU; "
				       "record on a less crowded machine",
		[LATE_REAL_TIME] = "the recorder does not preempt real-time threads; "
				   "--backend ptrace halts them",
		[LATE_OTHER_CPU] = "the thread ran on a CPU outside the recorder's cpuset; "
				   "start the recorder in one that has the target's CPUs",
		[LATE_DENIED] = "the recorder may not read the process's memory",
		[LATE_TASK_RAN] = "a task ran while it was read, as the busiest often do",
	};
	static const char *const as_root[LATE_CAUSE_COUNT] = {
		[LATE_NOT_PREEMPTED] = ", or as root",
		[LATE_DENIED] = "; record as root",
	};

	return stack_problems_find(tally, "is marked ", marker, ": ", explanations[late],
				   as_root[late] && geteuid() ? as_root[late] : NULL, NULL);
}

void stack_problems_note(struct stack_problems *tally, enum note note, const char *format, ...)
{
	if (!tally->notes[note])
		tally->notes[note] = FORMATTED(format);
}

void stack_problems_charge(struct stack_problems *tally, struct stack_flaws flaws, int64_t weight)
{
	struct flaw_cause *causes[] = { flaws.cut, flaws.script, flaws.detail, flaws.names };

	tally->weight += (uint64_t)weight;
	/* A cause that has taken another's place has nothing of its weight to give back. */
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		if (causes[i] && (weight > 0 || causes[i]->weight))
			causes[i]->weight += (uint64_t)weight;
}

static int compare_weights(const void *first, const void *second)
{
	const struct flaw_cause *left = first;
	const struct flaw_cause *right = second;

	return COMPARE(right->weight, left->weight);
}

void stack_problems_summarize(const struct stack_problems *tally, const char *whole,
			      void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	struct stack_problems sorted = *tally;

	qsort(sorted.causes, sorted.cause_count, sizeof(*sorted.causes), compare_weights);
	for (size_t i = 0; i < sorted.cause_count && i < MAX_CAUSES_TOLD; i++) {
		const struct flaw_cause *cause = &sorted.causes[i];
		uint64_t least = tally->weight / (cause->is_about_names ? RARE_WITHOUT_NAME : RARE);

		if (cause->weight && cause->weight >= least &&
		    !(cause->is_about_names && tally->notes[NOTE_REFUSED_MAP]))
			notice("%.1f%% of %s %s",
			       100 * (double)cause->weight / (double)tally->weight, whole,
			       cause->explanation);
	}
	for (size_t i = 0; i < NOTE_COUNT; i++)
		if (tally->notes[i])
			notice("%s", tally->notes[i]);
}
