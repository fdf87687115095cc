/*
 * Most instructions are passed over, though they write to registers. That is safe for the preserved
 * ones, which a function changes only between a save and a restore that are both seen.
 */
#include "unwind/path.h"

enum { WORD = 8, CALL_ALIGNMENT = 16, MAX_OFFSET = 1 << 30 };

static const struct term unknown = { .kind = RECIPE_UNKNOWN };
static const struct term saved_frame_pointer = { .kind = RECIPE_SAVED, .base = REGISTER_FP };

static bool is_preserved(const struct path *path, unsigned number)
{
	return number < REGISTER_COUNT && (path->arch->preserved_registers >> number & 1);
}

struct path path_begin(const struct arch *arch, uint64_t address)
{
	struct path path = { .arch = arch, .address = address };

	for (unsigned number = 0; number < arch->register_count; number++)
		path.registers[number] = term_value(number, 0);
	return path;
}

static struct term get(const struct path *path, unsigned operand, int32_t offset)
{
	struct term term =
		operand < path->arch->register_count ? path->registers[operand] : unknown;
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
	const struct term *sp = &path->registers[REGISTER_SP];

	if (operand == REGISTER_SP) {
		path->has_pushed = false;
		path->is_leaving = term.kind == RECIPE_VALUE && term.base == sp->base &&
				   term.offset > sp->offset;
	}
	if (operand < path->arch->register_count)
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
	if (address.kind != RECIPE_VALUE || (address.base == REGISTER_SP && address.offset < 0))
		return unknown;
	return (struct term){ .kind = RECIPE_SAVED,
			      .base = address.base,
			      .offset = address.offset };
}

/* Only what a caller could want back is worth a slot. */
static void store(struct path *path, struct term address, struct term value)
{
	size_t index = find_slot(path, address);
	bool wanted = value.kind == RECIPE_VALUE && value.offset == 0 &&
		      (is_preserved(path, value.base) || value.base == REGISTER_LINK);

	if (index < path->slot_count)
		path->slots[index].value = value;
	else if (wanted && index < PATH_MAX_SLOTS && address.kind == RECIPE_VALUE &&
		 address.base == REGISTER_SP)
		path->slots[path->slot_count++] = (struct slot){ address, value };
}

static void push(struct path *path, unsigned source)
{
	struct term value = get(path, source, 0);

	set(path, REGISTER_SP, get(path, REGISTER_SP, -WORD));
	store(path, get(path, REGISTER_SP, 0), value);
	path->has_pushed = true;
	path->pushed = value;
}

static void pop(struct path *path, unsigned target)
{
	struct term value = load(path, get(path, REGISTER_SP, 0));

	set(path, REGISTER_SP, get(path, REGISTER_SP, WORD));
	set(path, target, value);
}

static void load_registers(struct path *path, const struct instruction *instruction)
{
	unsigned base = instruction->source;
	struct term first = load(path, get(path, base, instruction->offset));
	struct term second = instruction->is_pair ?
				     load(path, get(path, base, instruction->offset + WORD)) :
				     unknown;

	if (instruction->writeback)
		set(path, base, get(path, base, instruction->writeback));
	set(path, instruction->target, first);
	if (instruction->is_pair)
		set(path, instruction->second, second);
}

static void store_registers(struct path *path, const struct instruction *instruction)
{
	unsigned base = instruction->target;

	store(path, get(path, base, instruction->offset), get(path, instruction->source, 0));
	if (instruction->is_pair)
		store(path, get(path, base, instruction->offset + WORD),
		      get(path, instruction->second, 0));
	if (instruction->writeback)
		set(path, base, get(path, base, instruction->writeback));
}

void path_return_from_call(struct path *path)
{
	path->doubtful_sp = path->registers[REGISTER_SP];
	path->is_leaving = false;
	for (unsigned number = 0; number < path->arch->register_count; number++)
		if (number != REGISTER_SP && !is_preserved(path, number))
			path->registers[number] = unknown;
}

void path_execute(struct path *path, const struct instruction *instruction)
{
	path->address = instruction->next;
	switch (instruction->operation) {
	case OPERATION_MOVE:
		set(path, instruction->target, get(path, instruction->source, instruction->offset));
		break;
	case OPERATION_LOAD:
		load_registers(path, instruction);
		break;
	case OPERATION_STORE:
		store_registers(path, instruction);
		break;
	case OPERATION_PUSH:
		push(path, instruction->source);
		break;
	case OPERATION_POP:
		pop(path, instruction->target);
		break;
	case OPERATION_LEAVE:
		set(path, REGISTER_SP, get(path, REGISTER_FP, 0));
		pop(path, REGISTER_FP);
		break;
	case OPERATION_CALL:
		path_return_from_call(path);
		break;
	case OPERATION_COMPUTED_JUMP:
		path->doubtful_sp = path->registers[REGISTER_SP];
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
	struct term sp = path->registers[REGISTER_SP];

	if (sp.base == REGISTER_SP && sp.offset < 0)
		return true;
	return path->doubtful_sp.kind == RECIPE_VALUE && path->doubtful_sp.base == sp.base &&
	       sp.offset <= path->doubtful_sp.offset;
}

static struct recipe recipe_of(struct term term)
{
	return (struct recipe){ .kind = term.addend ? RECIPE_UNKNOWN : term.kind,
				.base = term.base,
				.offset = term.offset };
}

/* Where a call pushes the return address. */
static struct term find_cfa_above_return_address(const struct path *path)
{
	struct term sp = path->registers[REGISTER_SP];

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
	if (sp.base == REGISTER_SP && term_equal(path->registers[REGISTER_FP], saved_frame_pointer))
		return term_value(REGISTER_FP, 2 * WORD);
	return get(path, REGISTER_SP, WORD);
}

static struct term find_cfa(const struct path *path)
{
	struct term sp = path->registers[REGISTER_SP];

	if (!arch_has_link_register(path->arch))
		return find_cfa_above_return_address(path);
	return sp.kind != RECIPE_VALUE || left_its_function(path) ? unknown : sp;
}

bool path_rule_from_return(const struct path *path, struct unwind_rule *rule)
{
	struct term cfa = find_cfa(path);
	struct recipe pc = arch_has_link_register(path->arch) ?
				   recipe_of(path->registers[REGISTER_LINK]) :
				   recipe_saved(BASE_CFA, -WORD);

	if (cfa.kind == RECIPE_UNKNOWN || pc.kind == RECIPE_UNKNOWN)
		return false;
	*rule = (struct unwind_rule){ .cfa = recipe_of(cfa) };
	rule_add(rule, REGISTER_PC, pc);
	for (unsigned number = 0; number < path->arch->register_count; number++) {
		struct term term = path->registers[number];

		if (is_preserved(path, number) && !term_equal(term, term_value(number, 0)))
			rule_add(rule, number, recipe_of(term));
	}
	return true;
}

/* The slot that holds a register's first value, unless the stack has been released past it. */
static const struct slot *find_saved(const struct path *path, unsigned number)
{
	struct term sp = path->registers[REGISTER_SP];

	for (size_t i = 0; i < path->slot_count; i++) {
		const struct slot *slot = &path->slots[i];

		if (term_equal(slot->value, term_value(number, 0)) &&
		    (sp.kind != RECIPE_VALUE || slot->address.offset >= sp.offset ||
		     !term_equal(path->registers[number], slot->value)))
			return slot;
	}
	return NULL;
}

/* Where the value is now that a register had on entry. */
static struct recipe find_first_value(const struct path *path, unsigned number)
{
	const struct slot *slot = find_saved(path, number);

	if (slot)
		return recipe_saved(BASE_CFA,
				    slot->address.offset - (int32_t)path->arch->call_push_size);
	if (term_equal(path->registers[number], term_value(number, 0)))
		return recipe_value(number, 0);
	/* Assembly may keep its return address in a spare register. */
	for (unsigned other = 0; other < path->arch->register_count; other++)
		if (term_equal(path->registers[other], term_value(number, 0)))
			return recipe_value(other, 0);
	return (struct recipe){ .kind = RECIPE_UNKNOWN };
}

bool path_has_frame_record(const struct path *path)
{
	const struct slot *slot = find_saved(path, REGISTER_FP);

	return slot && term_equal(slot->address, path->registers[REGISTER_FP]);
}

bool path_may_call(const struct path *path)
{
	struct term sp = path->registers[REGISTER_SP];

	if (arch_has_link_register(path->arch))
		return find_saved(path, REGISTER_LINK);
	if (sp.kind != RECIPE_VALUE)
		return path_has_frame_record(path);
	return sp.base == REGISTER_SP && -sp.offset % CALL_ALIGNMENT == WORD;
}

bool path_rule_from_entry(const struct path *path, struct unwind_rule *rule)
{
	int32_t pushed = (int32_t)path->arch->call_push_size;
	struct term sp = path->registers[REGISTER_SP];
	struct term fp = path->registers[REGISTER_FP];

	*rule = (struct unwind_rule){ .kind = RULE_CALL };
	if (sp.kind == RECIPE_VALUE && sp.base == REGISTER_SP && sp.offset <= 0)
		rule->cfa = recipe_value(REGISTER_SP, pushed - sp.offset);
	else if (path_has_frame_record(path))
		rule->cfa = recipe_value(REGISTER_FP, pushed - fp.offset);
	else
		return false;
	rule_add(rule, REGISTER_PC,
		 pushed ? recipe_saved(BASE_CFA, -pushed) : find_first_value(path, REGISTER_LINK));
	for (unsigned number = 0; number < path->arch->register_count; number++) {
		if (!is_preserved(path, number))
			continue;
		struct recipe recipe = find_first_value(path, number);

		if (recipe.kind != RECIPE_VALUE || recipe.base != number)
			rule_add(rule, number, recipe);
	}
	return true;
}
