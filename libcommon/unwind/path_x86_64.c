/*
 * Most instructions are passed over, though they write to registers. That is safe for the preserved
 * ones, which a function changes only between a save and a restore that are both seen.
 */
#include "unwind/path.h"

#include "arch/x86_64/registers.h"

enum { WORD = 8, CALL_ALIGNMENT = 16, MAX_OFFSET = 1 << 30 };

static const struct term unknown = { .kind = RECIPE_UNKNOWN };
static const struct term saved_frame_pointer = { .kind = RECIPE_SAVED, .base = X86_RBP };

static bool is_preserved(unsigned number)
{
	return number < REGISTER_COUNT && (arch_x86_64.preserved_registers >> number & 1);
}

struct path path_begin(uint64_t address)
{
	struct path path = { .address = address };

	for (unsigned number = 0; number < X86_REGISTER_COUNT; number++)
		path.registers[number] = term_value(number, 0);
	return path;
}

static struct term get(const struct path *path, unsigned operand, int32_t offset)
{
	struct term term = operand < X86_REGISTER_COUNT ? path->registers[operand] : unknown;
	int64_t sum = (int64_t)term.offset + offset;

	if (offset == 0)
		return term;
	if (term.kind == RECIPE_SAVED && !term.addend && offset == (int8_t)offset) {
		term.addend = (int8_t)offset;
		return term;
	}
	if (term.kind != RECIPE_VALUE || sum < -MAX_OFFSET || sum > MAX_OFFSET)
		return unknown;
	return term_value(term.base, (int32_t)sum);
}

static void set(struct path *path, unsigned operand, struct term term)
{
	const struct term *sp = &path->registers[X86_RSP];

	if (operand == X86_RSP) {
		path->has_pushed = false;
		path->is_leaving = term.kind == RECIPE_VALUE && term.base == sp->base &&
				   term.offset > sp->offset;
	}
	if (operand < X86_REGISTER_COUNT)
		path->registers[operand] = term;
}

static size_t find_slot(const struct path *path, struct term address)
{
	size_t index = 0;

	while (index < path->slot_count && !term_equal(path->slots[index].address, address))
		index++;
	return index;
}

static struct term load(const struct path *path, struct term address)
{
	size_t index = find_slot(path, address);

	if (index < path->slot_count)
		return path->slots[index].value;
	/* Below the stack pointer there was nothing yet. */
	if (address.kind != RECIPE_VALUE || (address.base == X86_RSP && address.offset < 0))
		return unknown;
	return (struct term){ .kind = RECIPE_SAVED,
			      .base = address.base,
			      .offset = address.offset };
}

/* Only what a caller could want back is worth a slot. */
static void store(struct path *path, struct term address, struct term value)
{
	size_t index = find_slot(path, address);
	bool wanted = value.kind == RECIPE_VALUE && value.offset == 0 && is_preserved(value.base);

	if (index < path->slot_count)
		path->slots[index].value = value;
	else if (wanted && index < PATH_MAX_SLOTS && address.kind == RECIPE_VALUE &&
		 address.base == X86_RSP)
		path->slots[path->slot_count++] = (struct slot){ address, value };
}

static void push(struct path *path, unsigned source)
{
	struct term value = get(path, source, 0);

	set(path, X86_RSP, get(path, X86_RSP, -WORD));
	store(path, get(path, X86_RSP, 0), value);
	path->has_pushed = true;
	path->pushed = value;
}

static void pop(struct path *path, unsigned target)
{
	struct term value = load(path, get(path, X86_RSP, 0));

	set(path, X86_RSP, get(path, X86_RSP, WORD));
	set(path, target, value);
}

static void call(struct path *path)
{
	path->doubtful_sp = path->registers[X86_RSP];
	path->is_leaving = false;
	for (unsigned number = 0; number < X86_REGISTER_COUNT; number++)
		if (number != X86_RSP && !is_preserved(number))
			path->registers[number] = unknown;
}

void path_execute(struct path *path, const struct instruction *instruction)
{
	int32_t offset = instruction->offset;

	path->address = instruction->next;
	switch (instruction->operation) {
	case OPERATION_MOVE:
		set(path, instruction->target, get(path, instruction->source, offset));
		break;
	case OPERATION_LOAD:
		set(path, instruction->target, load(path, get(path, instruction->source, offset)));
		break;
	case OPERATION_STORE:
		store(path, get(path, instruction->target, offset),
		      get(path, instruction->source, 0));
		break;
	case OPERATION_PUSH:
		push(path, instruction->source);
		break;
	case OPERATION_POP:
		pop(path, instruction->target);
		break;
	case OPERATION_LEAVE:
		set(path, X86_RSP, get(path, X86_RBP, 0));
		pop(path, X86_RBP);
		break;
	case OPERATION_CALL:
		call(path);
		break;
	case OPERATION_COMPUTED_JUMP:
		path->doubtful_sp = path->registers[X86_RSP];
		break;
	default:
		break;
	}
}

/*
 * A function that calls another has a frame, so it returns from higher up the stack. A path that
 * does not has run on from a call that never returns into the next function.
 */
static bool left_its_function(const struct path *path)
{
	struct term sp = path->registers[X86_RSP];

	if (sp.base == X86_RSP && sp.offset < 0)
		return true;
	return path->doubtful_sp.kind == RECIPE_VALUE && path->doubtful_sp.base == sp.base &&
	       sp.offset <= path->doubtful_sp.offset;
}

static void begin_rule(struct unwind_rule *rule, struct recipe cfa)
{
	*rule = (struct unwind_rule){ .cfa = cfa };
	rule_add(rule, X86_RIP, recipe_saved(BASE_CFA, -WORD));
}

static struct recipe recipe_of(struct term term)
{
	return (struct recipe){ .kind = term.addend ? RECIPE_UNKNOWN : term.kind,
				.base = term.base,
				.offset = term.offset };
}

static struct term find_cfa(const struct path *path)
{
	struct term sp = path->registers[X86_RSP];

	/* A function that drops its caller's arguments takes the return address along. */
	if (path->has_pushed)
		return path->pushed.kind == RECIPE_SAVED ?
			       term_value(path->pushed.base, path->pushed.offset + WORD) :
			       unknown;
	/* One that has realigned its frame keeps the old stack pointer in it. */
	if (sp.kind == RECIPE_SAVED)
		return sp.addend == -WORD ? (struct term){ .kind = sp.kind,
							   .base = sp.base,
							   .offset = sp.offset } :
					    unknown;
	if (left_its_function(path))
		return unknown;
	/* The frame pointer is the safer guide, where a callee may take arguments off the stack. */
	if (sp.base == X86_RSP && term_equal(path->registers[X86_RBP], saved_frame_pointer))
		return term_value(X86_RBP, 2 * WORD);
	return get(path, X86_RSP, WORD);
}

bool path_rule_from_return(const struct path *path, struct unwind_rule *rule)
{
	struct term cfa = find_cfa(path);

	if (cfa.kind == RECIPE_UNKNOWN)
		return false;
	begin_rule(rule, recipe_of(cfa));
	for (unsigned number = 0; number < X86_REGISTER_COUNT; number++) {
		struct term term = path->registers[number];

		if (is_preserved(number) && !term_equal(term, term_value(number, 0)))
			rule_add(rule, number, recipe_of(term));
	}
	return true;
}

static void add_saved_register(const struct path *path, unsigned number, struct unwind_rule *rule)
{
	for (size_t i = 0; i < path->slot_count; i++) {
		if (term_equal(path->slots[i].value, term_value(number, 0))) {
			rule_add(rule, number,
				 recipe_saved(BASE_CFA, path->slots[i].address.offset - WORD));
			return;
		}
	}
}

static bool has_frame_pointer(const struct path *path)
{
	return term_equal(path->registers[X86_RBP], term_value(X86_RSP, -WORD));
}

bool path_may_call(const struct path *path)
{
	struct term sp = path->registers[X86_RSP];

	if (sp.kind != RECIPE_VALUE)
		return has_frame_pointer(path);
	return sp.base == X86_RSP && -sp.offset % CALL_ALIGNMENT == WORD;
}

bool path_rule_from_entry(const struct path *path, struct unwind_rule *rule)
{
	struct term sp = path->registers[X86_RSP];

	if (sp.kind == RECIPE_VALUE && sp.base == X86_RSP && sp.offset <= 0)
		begin_rule(rule, recipe_value(X86_RSP, WORD - sp.offset));
	else if (has_frame_pointer(path))
		begin_rule(rule, recipe_value(X86_RBP, 2 * WORD));
	else
		return false;
	for (unsigned number = 0; number < X86_REGISTER_COUNT; number++)
		if (is_preserved(number))
			add_saved_register(path, number, rule);
	return true;
}
