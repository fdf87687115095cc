#include "unwind/trace.h"

#include <stdlib.h>

enum {
	RETURN_BUDGET = 4096, /* instructions */
	FUNCTION_BUDGET = 65536,
	ENTRY_SEARCH_SIZE = 8192, /* how far back a function may begin */
	ENTRY_CANDIDATES = 32,
	BODY_SEARCH_SIZE = 2048, /* how far ahead it is followed */
	MAX_SWITCH_INSTRUCTIONS = 32,
};

struct path_queue {
	struct path *items;
	size_t count;
	size_t capacity;
	size_t taken;
};

/*
 * Visits each instruction between `low` and `high` once. Paths with few calls and few jumps come
 * first, since what follows a call that never returns belongs to some other path.
 */
struct search {
	struct code *code;
	uint64_t low;
	uint64_t high;
	unsigned budget;
	struct path_queue after_jumps;
	struct path_queue after_calls;
	struct table visited; /* from an instruction's address to the next one's */
	bool on_path;
	struct path path;		/* about to execute... */
	struct instruction instruction; /* ...this */
};

static void search_deinit(struct search *search)
{
	free(search->after_jumps.items);
	free(search->after_calls.items);
	table_deinit(&search->visited);
}

static void search_add(struct search *search, const struct path *path, uint64_t address)
{
	struct path *added = PUSH(&search->after_jumps);

	*added = *path;
	added->address = address;
}

static void execute(struct search *search)
{
	const struct instruction *instruction = &search->instruction;
	enum operation operation = instruction->operation;

	path_execute(&search->path, instruction);
	if (operation == OPERATION_BRANCH || operation == OPERATION_JUMP)
		search_add(search, &search->path, instruction_destination(instruction));
	if (operation == OPERATION_CALL)
		*PUSH(&search->after_calls) = search->path;
	search->on_path = operation != OPERATION_CALL && instruction_falls_through(instruction);
}

static bool is_unvisited(const struct search *search, uint64_t address)
{
	return address >= search->low && address < search->high &&
	       !table_get_number(&search->visited, address);
}

static bool take_path(struct path_queue *queue, struct path *path)
{
	if (queue->taken == queue->count) {
		queue->taken = queue->count = 0;
		return false;
	}
	*path = queue->items[queue->taken++];
	return true;
}

/* Moves to another instruction. Returns false when there is none, or the budget is spent. */
static bool search_next(struct search *search)
{
	if (search->on_path)
		execute(search);
	while (!search->on_path || !is_unvisited(search, search->path.address)) {
		search->on_path = take_path(&search->after_jumps, &search->path) ||
				  take_path(&search->after_calls, &search->path);
		if (!search->on_path)
			return false;
	}
	if (!search->budget)
		return false;
	search->budget--;
	search->instruction = instruction_decode(search->code, search->path.address);
	table_put_number(&search->visited, search->path.address, search->instruction.next);
	return true;
}

/* Padding after a call is more often the end of a function than the start of a loop. */
static bool is_dead_end(const struct search *search)
{
	return search->instruction.operation == OPERATION_PADDING &&
	       instruction_follows_call(search->code, search->path.address);
}

static bool is_exit(const struct search *search)
{
	enum operation operation = search->instruction.operation;

	return operation == OPERATION_RETURN ||
	       (operation == OPERATION_COMPUTED_JUMP && search->path.is_leaving);
}

/*
 * Whether the path leaves, or sets up a frame, with no call made and the frame pointer untouched.
 * That one is then the caller's, and to follow it would leave the caller out.
 */
static bool shows_no_frame(const struct search *search)
{
	const struct instruction *instruction = &search->instruction;
	const struct path *path = &search->path;
	bool sets_up = instruction->operation == OPERATION_MOVE &&
		       instruction->target == REGISTER_FP && instruction->source == REGISTER_SP;

	return (sets_up || is_exit(search) || instruction->operation == OPERATION_COMPUTED_JUMP) &&
	       path->doubtful_sp.kind == RECIPE_UNKNOWN &&
	       term_equal(path->registers[REGISTER_FP], term_value(REGISTER_FP, 0));
}

/* Failing a return, sets `frameless` to the first path that shows no frame, if any does. */
static bool trace_to_return(struct code *code, uint64_t address, bool in_call,
			    struct unwind_rule *rule, struct path *frameless)
{
	SCOPED(search) search = { .code = code, .high = UINT64_MAX, .budget = RETURN_BUDGET };
	struct path start = path_begin(code->arch, address);

	if (in_call)
		path_return_from_call(&start);
	search_add(&search, &start, address);
	while (search_next(&search)) {
		if (is_exit(&search) && path_rule_from_return(&search.path, rule))
			return true;
		if (!frameless->address && shows_no_frame(&search))
			*frameless = search.path;
		if (is_dead_end(&search))
			search.on_path = false;
		/* What follows a switch is usually one of its cases. */
		if (search.instruction.operation == OPERATION_COMPUTED_JUMP && !is_exit(&search)) {
			execute(&search);
			search_add(&search, &search.path, search.path.address);
		}
	}
	return false;
}

bool trace_until(struct code *code, uint64_t address, trace_goal *is_goal, void *context,
		 struct path *found)
{
	SCOPED(search) search = { .code = code, .high = UINT64_MAX, .budget = RETURN_BUDGET };

	*found = path_begin(code->arch, address);
	search_add(&search, found, address);
	while (search_next(&search)) {
		if (is_goal(&search.path, &search.instruction, context)) {
			*found = search.path;
			return true;
		}
	}
	return false;
}

/* What the paths from the entry of a function show. */
struct survey {
	uint64_t goal;
	bool arrived;
	struct path arrival;
	bool has_switch;
	struct path at_switch;
	bool frame_varies;
	bool has_called;
	bool first_call_is_sound;
};

/* Whether the instruction closes a loop that moves the stack pointer, as one that pushes does. */
static bool loops_with_other_sp(const struct search *search, struct table *sp_offsets)
{
	const struct instruction *instruction = &search->instruction;
	uint64_t offset = (uint32_t)search->path.registers[REGISTER_SP].offset + UINT64_C(1);
	uint64_t destination = instruction_destination(instruction);

	table_put_number(sp_offsets, search->path.address, offset);
	if (instruction->operation != OPERATION_BRANCH || destination > search->path.address)
		return false;

	uint64_t earlier = table_get_number(sp_offsets, destination);

	return earlier && earlier != offset;
}

static void survey_instruction(struct survey *survey, const struct search *search)
{
	const struct path *path = &search->path;
	struct term sp = path->registers[REGISTER_SP];

	survey->frame_varies |= sp.kind != RECIPE_VALUE;
	if (path->address == survey->goal) {
		survey->arrived = true;
		survey->arrival = *path;
	}
	if (search->instruction.operation == OPERATION_CALL && !survey->has_called) {
		survey->has_called = true;
		survey->first_call_is_sound = path_may_call(path);
	}
	/* With the frame taken down, a computed jump is a tail call. */
	if (search->instruction.operation == OPERATION_COMPUTED_JUMP && sp.offset != 0) {
		survey->has_switch = true;
		survey->at_switch = *path;
	}
}

/* Moves `address` to the next code that no jump was seen to reach: a case of a switch. */
static bool find_case(const struct search *search, uint64_t *address)
{
	while (*address < search->high) {
		struct instruction instruction = instruction_decode(search->code, *address);

		if (is_unvisited(search, *address) && instruction.operation != OPERATION_PADDING)
			return true;
		*address = instruction.next;
	}
	return false;
}

static void survey_function(struct code *code, uint64_t start, uint64_t end, struct survey *survey)
{
	SCOPED(search) search = { .code = code, .low = start, .high = end };
	SCOPED(table) sp_offsets = { 0 };
	struct path path = path_begin(code->arch, start);
	uint64_t address = start;

	search.budget = FUNCTION_BUDGET;
	do {
		search_add(&search, survey->has_switch ? &survey->at_switch : &path, address);
		while (search_next(&search)) {
			survey_instruction(survey, &search);
			survey->frame_varies |= loops_with_other_sp(&search, &sp_offsets);
		}
	} while (search.budget && survey->has_switch && find_case(&search, &address));
	survey->frame_varies |= !search.budget;
}

static bool rule_from_survey(struct survey *survey, struct unwind_rule *rule)
{
	/* Another path to the same place may have called alloca(). */
	if (survey->frame_varies && path_has_frame_record(&survey->arrival))
		survey->arrival.registers[REGISTER_SP].kind = RECIPE_UNKNOWN;
	return path_rule_from_entry(&survey->arrival, rule);
}

static bool is_push(const struct instruction *instruction)
{
	return instruction->operation == OPERATION_PUSH ||
	       (instruction->operation == OPERATION_STORE && instruction->target == REGISTER_SP &&
		instruction->writeback < 0);
}

/*
 * Decodes the code before `address` in a line, which falls into step within a few instructions.
 * Keeps the last places where a function could begin in the ring `entries`, and counts them all.
 */
static size_t find_entries(struct code *code, uint64_t address, uint64_t entries[ENTRY_CANDIDATES])
{
	unsigned step = code->arch->instruction_alignment;
	uint64_t place =
		address < ENTRY_SEARCH_SIZE ? 0 : (address - ENTRY_SEARCH_SIZE) / step * step;
	bool after_end = true;
	bool after_call = false;
	size_t count = 0;

	for (int left = ENTRY_SEARCH_SIZE; left >= 0 && place <= address; left--) {
		struct instruction instruction = instruction_decode(code, place);
		enum operation operation = instruction.operation;
		struct cursor bytes = code_at(code, place);

		/* Linkers fill the gaps between sections with zeros. */
		if (after_end && cursor_fixed(&bytes, step) == 0) {
			place += step;
			continue;
		}
		if (operation != OPERATION_PADDING) {
			if (operation != OPERATION_TRAP &&
			    (after_end || (after_call && is_push(&instruction))))
				entries[count++ % ENTRY_CANDIDATES] = place;
			after_end = !instruction_falls_through(&instruction);
			after_call = operation == OPERATION_CALL;
		}
		place = instruction.next;
	}
	return count;
}

/*
 * For functions that never return. A path that begins anywhere but at an entry has the stack out of
 * alignment at its calls, so the nearest start that gets this right counts.
 */
static bool trace_from_entry(struct code *code, uint64_t address, bool in_call,
			     struct unwind_rule *rule)
{
	uint64_t entries[ENTRY_CANDIDATES];
	size_t count = find_entries(code, address - in_call, entries);
	uint64_t end = address + BODY_SEARCH_SIZE;

	for (size_t back = 1; back <= count && back <= ENTRY_CANDIDATES; back++) {
		struct survey survey = { .goal = address };

		survey_function(code, entries[(count - back) % ENTRY_CANDIDATES], end, &survey);
		if (survey.arrived &&
		    (in_call ? path_may_call(&survey.arrival) : survey.first_call_is_sound) &&
		    rule_from_survey(&survey, rule))
			return true;
	}
	return false;
}

bool trace_rule(struct code *code, uint64_t address, bool in_call, struct unwind_rule *rule)
{
	struct path frameless = { 0 };
	struct cursor bytes = code_at(code, address - in_call);

	if (!cursor_left(&bytes))
		return false;
	if (trace_to_return(code, address, in_call, rule, &frameless) ||
	    trace_from_entry(code, address, in_call, rule))
		return true;
	if (frameless.address && !path_rule_from_return(&frameless, rule))
		*rule = RULE_THAT_FAILS;
	return frameless.address;
}

/* Returns whether the survey has arrived at its goal. */
static bool survey_known_function(struct code *code, uint64_t start, uint64_t size,
				  struct survey *survey)
{
	if (size > UINT64_C(8) * FUNCTION_BUDGET)
		return false;
	/* A last call that never returns has its return address just past the function. */
	survey_function(code, start, start + size + (survey->goal == start + size), survey);
	return survey->arrived;
}

bool trace_function_rule(struct code *code, uint64_t start, uint64_t size, uint64_t address,
			 struct unwind_rule *rule)
{
	struct survey survey = { .goal = address };

	if (!survey_known_function(code, start, size, &survey))
		return false;
	if (!rule_from_survey(&survey, rule))
		*rule = RULE_THAT_FAILS;
	return true;
}

static bool is_on_same_stack(struct term sp)
{
	return sp.kind == RECIPE_VALUE && (sp.base == REGISTER_SP || sp.base == REGISTER_FP);
}

bool trace_is_leaving_stack(struct code *code, uint64_t address)
{
	struct path path = path_begin(code->arch, address);

	for (int i = 0; i < MAX_SWITCH_INSTRUCTIONS; i++) {
		struct instruction instruction = instruction_decode(code, path.address);

		if (instruction.operation == OPERATION_RETURN ||
		    instruction.operation == OPERATION_COMPUTED_JUMP)
			return !is_on_same_stack(path.registers[REGISTER_SP]);
		if (instruction.operation >= OPERATION_SYSTEM_CALL)
			return false;
		path_execute(&path, &instruction);
	}
	return false;
}

/* Once the saved registers are overwritten, only a hook for debuggers is still called. */
bool trace_is_delivering_exception(struct code *code, uint64_t start, uint64_t size,
				   uint64_t address)
{
	SCOPED(search) search = {
		.code = code, .low = start, .high = start + size, .budget = RETURN_BUDGET
	};
	struct path path = path_begin(code->arch, address);
	unsigned calls = 0;
	bool replaces_stack = false;

	search_add(&search, &path, address);
	while (calls <= 1 && search_next(&search)) {
		calls += search.instruction.operation == OPERATION_CALL;
		replaces_stack |= !is_on_same_stack(search.path.registers[REGISTER_SP]);
	}
	return calls <= 1 && replaces_stack;
}

bool trace_frame_size(struct code *code, uint64_t start, uint64_t size, uint64_t address,
		      int32_t *frame_size)
{
	struct survey survey = { .goal = address };

	if (!survey_known_function(code, start, size, &survey))
		return false;
	struct term sp = survey.arrival.registers[REGISTER_SP];
	struct term fp = survey.arrival.registers[REGISTER_FP];

	if (survey.frame_varies || fp.kind != RECIPE_VALUE || fp.base != REGISTER_SP ||
	    sp.base != REGISTER_SP || fp.offset >= 0 || fp.offset < sp.offset)
		return false;
	*frame_size = fp.offset - sp.offset;
	return true;
}
