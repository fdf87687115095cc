/*
 * The readers of runtimes, on parked programs whose memory and stack the input damages. The made-up
 * memory of runtimes.c never gets past HotSpot's tables or V8's checks of types.
 */
#include <inttypes.h>

#include "fuzz/parked.h"
#include "runtimes/join.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { MAX_STACK_SIZE = 32 << 10, MAX_DEPTH = 256, MAX_WALKS = 4 };

#define PLACES " \"$FIXTURES\"/runtimes/places"
#define NODE "exec \"$JUDGES\"/node/22/bin/node --allow-natives-syntax"
#define JAVA \
	"/bin/java -Xbatch -Xmx32m -XX:-UsePerfData -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -cp \"$BUILD\"/fuzz/classes"

/* The input's first byte chooses a program, which is let run to one of its places. */
static const struct program {
	unsigned place;
	const char *command;
} programs[] = {
	{ 2, NODE PLACES ".js" }, /* in a class */
	{ 6, NODE PLACES ".js" }, /* in optimized code */
	{ 7, NODE PLACES ".js" }, /* in baseline code */
	{ 8, NODE PLACES ".js" }, /* in WebAssembly */
	{ 2, NODE " \"$BUILD\"/fuzz/bundle.js" },
	{ 3, "exec \"$JUDGES\"/java/8" JAVA " Places" },
	{ 7, "exec \"$JUDGES\"/java/11" JAVA " Places" }, /* in compiled code */
	{ 2, "exec \"$JUDGES\"/java/21" JAVA " Mounted" },
	{ 3, "exec \"$JUDGES\"/java/25" JAVA " Mounted" }, /* with compiled frames in the heap */
	{ 1, "exec \"$JUDGES\"/python/3.9/bin/python3" PLACES ".py" },
	{ 5, "exec /usr/bin/python3" PLACES ".py" },
	{ 5, "exec \"$JUDGES\"/python/3.14t/bin/python3" PLACES ".py" },
	{ 3, "exec ruby --disable-gems" PLACES ".rb" },
	{ 3, "exec \"$JUDGES\"/scripts/ruby-4.0/bin/ruby --disable-gems" PLACES ".rb" },
	{ 3, "exec perl" PLACES ".pl" },
	{ 5, "exec php -n" PLACES ".php" },
};

struct parked {
	struct target target;
	const struct runtime_kind *kind;
	int32_t tid;
	uint64_t sp;
	size_t stack_size;
};

/* Whether the thread is reading its input. The line then ends with its sp and its pc. */
static bool find_sp(struct parked *parked)
{
	AUTO_FREE char *path = text_format("/proc/%d/syscall", parked->tid);
	FILE *file = fopen(path, "r");
	char line[256] = "";

	if (!file || !fgets(line, sizeof(line), file))
		abort();
	fclose(file);
	if (!text_has_prefix(line + strcspn(line, " "), " 0x0 "))
		return false;
	*strrchr(line, ' ') = 0;
	parked->sp = strtoull(strrchr(line, ' '), NULL, 16);
	return true;
}

/* At each place a program prints its pid and tid, and waits for a byte. */
static void park(struct parked *parked, const struct program *program)
{
	struct target *target = &parked->target;
	struct damaged_memory memory = { .source.read = read_damaged };
	uint64_t word;

	start_target(target, program->command);
	for (unsigned i = 0; i < program->place; i++)
		if ((i && write(target->input, ".", 1) != 1) || !read_line(target))
			return;
	parked->tid = (int32_t)strtol(strchr(target->line, ' '), NULL, 10);
	while (!find_sp(parked))
		usleep(1000);
	find_image(target);
	parked->kind = runtime_recognize(&target->image);
	memory.pid = target->pid;
	while (parked->stack_size < MAX_STACK_SIZE &&
	       memory_source_copy(&memory.source, parked->sp + parked->stack_size, &word,
				  sizeof(word)))
		parked->stack_size += sizeof(word);
}

static bool locate_anywhere(struct code_map *map UNUSED, uint64_t pc UNUSED,
			    struct code_place *place)
{
	*place = (struct code_place){ 0 };
	return true;
}

/* Reads all the texts, for the sanitizer to see. Returns how many frames there are. */
static size_t touch(const struct runtime_stack *stack)
{
	static volatile uint64_t hash;

	for (size_t i = 0; i < stack->count; i++)
		hash = hash_text(hash_text(hash, stack->items[i].function), stack->items[i].file);
	return stack->count;
}

/* Those of the caller whose return address lies in `slot`, if its callee has a frame pointer. */
static struct registers registers_at(const struct stack_copy *copy, uint64_t slot, int pc_shift)
{
	struct registers registers = registers_from_sp_and_pc(
		slot + 8, runtime_stack_word(copy, slot) + (uint64_t)pc_shift);

	registers_set(&registers, REGISTER_FP, runtime_stack_word(copy, slot - 8));
	for (unsigned i = REGISTER_FIRST_OTHER; i < arch_host()->register_count; i++)
		registers_set(&registers, i, runtime_stack_word(copy, slot + UINT64_C(8) * i));
	return registers;
}

/* Returns how many frames of the program there are. */
static size_t sample(struct runtime *runtime, struct runtime_thread thread)
{
	struct walked_frame frames[MAX_DEPTH];
	struct walk walk = { .arch = arch_host(), .frames = frames, .capacity = MAX_DEPTH };
	struct stack_memory stack = { .first = *thread.stack };
	SCOPED(runtime_stack) captured = { 0 };
	SCOPED(buffer) callers = { 0 };
	SCOPED(runtime_join) join = { 0 };

	target_memory_refresh(runtime->memory);
	if (runtime->kind->capture)
		runtime->kind->capture(runtime, &thread, &captured);
	if (runtime->kind->capture_callers)
		runtime->kind->capture_callers(runtime, &thread, &callers);
	thread.moved_callers = (struct stack_copy){ 0, callers.bytes, callers.size };
	walk.hook = runtime_join_begin(&join, runtime, &thread, &captured);
	walk_stack(&walk, &(struct code_map){ locate_anywhere }, thread.registers, &stack);
	runtime_join_finish(&join, &walk, false);
	return touch(&captured) + touch(&join.stack);
}

/* No native code is unwound here, so a JVM is walked from the words that point into its own. */
static bool may_start_at(struct runtime *runtime, uint64_t pc)
{
	return runtime->kind->capture ||
	       (!address_range_holds(runtime->image, pc) && runtime_owns(runtime, pc));
}

static size_t read_thread(struct runtime *runtime, const struct parked *parked, uint8_t skipped,
			  int pc_shift)
{
	static uint8_t bytes[MAX_STACK_SIZE];
	struct stack_copy copy = { parked->sp, bytes, parked->stack_size };
	SCOPED(buffer) name = { 0 };
	SCOPED(table) names = { 0 };
	size_t count = 0;

	memory_source_copy(runtime->memory->source, copy.address, bytes, copy.size);
	target_memory_forget(runtime->memory);
	table_put(&names, (uint32_t)parked->tid, &name);
	if (runtime->kind->name_threads)
		runtime->kind->name_threads(runtime, &names);
	if (runtime->kind->find_lock)
		runtime->kind->find_lock(runtime, parked->tid, &(struct lock_wait){ 0 });
	if (runtime->kind->find_anchor)
		runtime->kind->find_anchor(runtime, parked->tid, parked->sp,
					   &(struct registers){ 0 });
	for (size_t at = 0, found = 0; at < copy.size && found < skipped + (size_t)MAX_WALKS;
	     at += 8) {
		struct registers registers = registers_at(&copy, copy.address + at, pc_shift);

		if (may_start_at(runtime, runtime_stack_word(&copy, copy.address + at)) &&
		    found++ >= skipped)
			count += sample(runtime, (struct runtime_thread){ parked->tid, &registers,
									  &copy, .is_main = true });
	}
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static struct parked all[COUNT_OF(programs)];
	struct cursor input = cursor_over(bytes, size);
	size_t index = cursor_u8(&input) % COUNT_OF(programs);
	bool starts_intact = cursor_u8(&input) & 1;
	uint8_t skipped = cursor_u8(&input);
	int pc_shift = (int)cursor_signed(&input, 2);
	struct parked *parked = &all[index];
	struct runtime_image *image = &parked->target.image;

	if (!parked->target.pid)
		park(parked, &programs[index]);
	if (!image->elf)
		return 0;

	struct damaged_memory damaged = { .source.read = read_damaged, .pid = parked->target.pid };
	SCOPED(target_memory) memory = { .source = &damaged.source };
	AUTO(runtime) runtime = NULL;

	if (runtime_open(parked->kind, image, &memory, &runtime))
		abort();
	/* The damage then spares the runtime's tables. Names are read anew. */
	if (starts_intact && !read_thread(runtime, parked, 0, 0))
		abort();
	dictionary_deinit(&runtime->cache);
	begin_damage(&damaged, input);
	read_thread(runtime, parked, skipped, pc_shift);
	return 0;
}
