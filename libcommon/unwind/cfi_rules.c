#include "unwind/cfi_rules.h"

#include "unwind/cfi_row.h"
#include "unwind/idiom.h"
#include "unwind/path.h"
#include "unwind/trace.h"

enum { CALL_ALIGNMENT = 16, MAX_SCAN_SIZE = 1 << 20 };

/* What an instruction does to the register from which a row finds the frame. */
enum base_change { BASE_KEPT, BASE_RELEASED, BASE_LOWERED_OR_LOST };

/* A stretch of a function for which the CFI gives one rule. */
struct known_row {
	struct range extent;
	uint64_t scanned; /* up to here, or to just after the first change */
	enum base_change change;
	bool was_lifted;	 /* see lift_frame_address() */
	struct known_row *next;	 /* of the same function */
	struct unwind_rule rule; /* only as many recipes as it has are allocated */
};

void cfi_rules_deinit(struct cfi_rules *rules)
{
	arena_deinit(&rules->arena);
	table_deinit(&rules->rows);
}

size_t cfi_rules_size(const struct cfi_rules *rules)
{
	return rules->arena.size + rules->rows.capacity * sizeof(struct table_entry);
}

static bool is_based_on(const struct unwind_rule *rule, unsigned base)
{
	return rule->kind == RULE_CALL && rule->cfa.kind == RECIPE_VALUE && rule->cfa.base == base;
}

/*
 * On aarch64 the PLT pushes two words before it enters the dynamic linker. glibc's CFI finds the
 * return address in them, but leaves them out of the frame, and so to the caller.
 */
static bool lift_frame_address(const struct arch *arch, struct unwind_rule *rule)
{
	const struct recipe *pc = rule_find(rule, REGISTER_PC);

	if (!arch_has_link_register(arch) || !is_based_on(rule, REGISTER_SP) || !pc ||
	    pc->kind != RECIPE_SAVED || pc->offset != sizeof(uint64_t))
		return false;
	rule->cfa.offset = (int32_t)((uint32_t)rule->cfa.offset + CALL_ALIGNMENT);
	for (struct recipe *recipe = rule->recipes; recipe < rule->recipes + rule->count; recipe++)
		if (recipe->base == BASE_CFA)
			recipe->offset = (int32_t)((uint32_t)recipe->offset - CALL_ALIGNMENT);
	return true;
}

static struct known_row *add_row(struct cfi_rules *rules, const struct fde *fde,
				 struct range extent, struct unwind_rule *rule)
{
	SCOPED(buffer) expression = { 0 };
	struct known_row *row = arena_allocate(&rules->arena, 1,
					       offsetof(struct known_row, rule) + rule_size(rule));

	if (idiom_replace_cfa(rules->code, fde->start, &rule->cfa, &expression)) {
		rule->cfa.expression = arena_copy(&rules->arena, expression.bytes, expression.size);
		rule->cfa.expression_size = (uint32_t)expression.size;
	}
	row->was_lifted = lift_frame_address(rules->code->arch, rule);
	memcpy(&row->rule, rule, rule_size(rule));
	row->extent = extent;
	row->scanned = extent.start;
	row->next = table_get(&rules->rows, fde->start);
	table_put(&rules->rows, fde->start, row);
	return row;
}

static struct known_row *find_row(struct cfi_rules *rules, const struct fde *fde, uint64_t address)
{
	struct unwind_rule rule;
	struct range extent;

	for (struct known_row *row = table_get(&rules->rows, fde->start); row; row = row->next)
		if (row->extent.start <= address && address < row->extent.end)
			return row;
	if (!cfi_row_rule(rules->code->arch, fde, address, &rule, &extent))
		return NULL;
	return add_row(rules, fde, extent, &rule);
}

static bool describes_no_frame(const struct arch *arch, const struct unwind_rule *rule)
{
	return is_based_on(rule, REGISTER_SP) && rule->cfa.offset == (int32_t)arch->call_push_size;
}

/* The first change, in the code of the row before `address`, to the register that it relies on. */
static enum base_change find_change(struct code *code, struct known_row *row, uint64_t address)
{
	unsigned base = row->rule.cfa.base;
	struct path path = path_begin(code->arch, row->scanned);

	while (!row->change && row->scanned < address &&
	       row->scanned - row->extent.start < MAX_SCAN_SIZE) {
		struct instruction instruction = instruction_decode(code, row->scanned);

		path_execute(&path, &instruction);
		row->scanned = instruction.next;
		struct term term = path.registers[base];

		if (term_equal(term, term_value(base, 0)))
			continue;
		bool is_raised = term.kind == RECIPE_VALUE && term.base == base && term.offset > 0;

		row->change =
			is_raised || base == REGISTER_FP ? BASE_RELEASED : BASE_LOWERED_OR_LOST;
	}
	return row->scanned <= address ? row->change : BASE_KEPT;
}

/*
 * With a link register, parts of a function may run before its frame is made, wherever they lie.
 * CFI that has a frame right up to the function's end may be ignoring those.
 */
static bool may_omit_frameless_code(const struct arch *arch, const struct fde *fde,
				    const struct known_row *row)
{
	return arch_has_link_register(arch) && !describes_no_frame(arch, &row->rule) &&
	       row->extent.end >= fde->start + fde->size;
}

/* The part of a function that a compiler has moved away has an FDE too, and begins with a frame. */
static bool trace_from_start(struct cfi_rules *rules, const struct fde *fde, uint64_t address,
			     struct unwind_rule *rule)
{
	const struct known_row *first = find_row(rules, fde, fde->start);

	return first && describes_no_frame(rules->code->arch, &first->rule) &&
	       trace_function_rule(rules->code, fde->start, fde->size, address, rule);
}

/* Returns whether `rule`, which is that of `row`, had to be replaced. */
static bool correct_by_code(struct cfi_rules *rules, const struct fde *fde, struct known_row *row,
			    uint64_t address, bool in_call, struct unwind_rule *rule)
{
	struct code *code = rules->code;
	struct unwind_rule traced;

	if (!is_based_on(rule, REGISTER_SP) && !is_based_on(rule, REGISTER_FP))
		return false;
	/* At a call the ABI has the stack aligned, which a missing push seldom leaves it. */
	if (in_call && (rule->cfa.base == REGISTER_FP ||
			(rule->cfa.offset && rule->cfa.offset % CALL_ALIGNMENT == 0)))
		return false;
	enum base_change change = find_change(code, row, address);

	if (change != BASE_LOWERED_OR_LOST &&
	    (in_call || (!change && !may_omit_frameless_code(code->arch, fde, row))))
		return false;
	if (trace_from_start(rules, fde, address, &traced) ||
	    trace_rule(code, address, in_call, &traced))
		*rule = traced;
	else if (change == BASE_LOWERED_OR_LOST)
		*rule = RULE_THAT_FAILS;
	else
		return false;
	return true;
}

/*
 * longjmp(), setcontext() and the delivery of an exception replace the registers one by one, or the
 * places where they are saved. Meanwhile neither the old callers nor the new ones can be found.
 */
static bool is_changing_context(struct code *code, const struct fde *fde, uint64_t address,
				bool in_call, const struct unwind_rule *rule)
{
	const struct recipe *sp = rule_find(rule, REGISTER_SP);

	if (rule->kind != RULE_CALL)
		return false;
	if (sp && !(sp->kind == RECIPE_VALUE && sp->base == BASE_CFA))
		return true;
	if (rule_find(rule, code->arch->result_register) &&
	    trace_is_delivering_exception(code, fde->start, fde->size, address))
		return true;
	return !in_call && is_based_on(rule, REGISTER_SP) && trace_is_leaving_stack(code, address);
}

/* At the dynamic linker's entry, CFI mentions the PLT's words only from the second instruction. */
static struct known_row *find_entry_row(struct cfi_rules *rules, const struct fde *fde)
{
	const struct arch *arch = rules->code->arch;
	uint64_t second = fde->start + arch->instruction_alignment;
	struct known_row *row =
		arch_has_link_register(arch) && fde->size > arch->instruction_alignment ?
			find_row(rules, fde, second) :
			NULL;

	return row && row->was_lifted ? row : find_row(rules, fde, fde->start);
}

enum rule_source cfi_rules_find(struct cfi_rules *rules, const struct fde *fde, uint64_t address,
				bool in_call, struct unwind_rule *rule)
{
	struct known_row *row = address == fde->start && !in_call ?
					find_entry_row(rules, fde) :
					find_row(rules, fde, address - in_call);

	if (!row)
		return RULE_FROM_NOWHERE;
	memcpy(rule, &row->rule, rule_size(&row->rule));
	if (is_changing_context(rules->code, fde, address, in_call, rule)) {
		*rule = RULE_THAT_FAILS;
		return RULE_FROM_CODE;
	}
	return correct_by_code(rules, fde, row, address, in_call, rule) ? RULE_FROM_CODE :
									  RULE_FROM_CFI;
}
