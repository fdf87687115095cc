#include "unwind/sites.h"

#include "base/dictionary.h"
#include "unwind/cfi_index.h"
#include "unwind/cfi_rules.h"
#include "unwind/go_rule.h"
#include "unwind/idiom.h"
#include "unwind/trace.h"

struct site_table {
	struct cfi_index index;
	struct code code;
	struct cfi_rules cfi_rules;
	struct go_table *go_table; /* or NULL */
	struct arena arena;
	struct table sites[2];	 /* by address; return addresses are in the second */
	struct dictionary rules; /* as its keys: many sites share few rules */
};

struct site_table *site_table_create(struct elf_file *elf)
{
	const struct arch *arch = arch_by_machine(elf->machine);

	if (!arch || elf->word_size != sizeof(uint64_t))
		return NULL;
	struct site_table *table = memory_allocate(1, sizeof(*table));

	table->index.elf = elf;
	table->code = (struct code){ .arch = arch, .elf = elf };
	table->cfi_rules.code = &table->code;
	error_destroy(go_table_open(elf, &table->go_table));
	return table;
}

void site_table_destroy(struct site_table *table)
{
	if (!table)
		return;
	site_table_clear(table);
	cfi_index_deinit(&table->index);
	go_table_destroy(table->go_table);
	free(table);
}

void site_table_clear(struct site_table *table)
{
	code_deinit(&table->code);
	arena_deinit(&table->arena);
	table_deinit(&table->sites[0]);
	table_deinit(&table->sites[1]);
	cfi_rules_deinit(&table->cfi_rules);
	dictionary_deinit(&table->rules);
}

const struct elf_file *site_table_file(const struct site_table *table)
{
	return table->code.elf;
}

const struct go_table *site_table_go(const struct site_table *table)
{
	return table->go_table;
}

size_t site_table_size(const struct site_table *table)
{
	size_t entries = table->sites[0].capacity + table->sites[1].capacity;

	return table->arena.size + table->rules.arena.size + code_size(&table->code) +
	       cfi_rules_size(&table->cfi_rules) + entries * sizeof(struct table_entry);
}

static bool find_go_rule(const struct site_table *table, struct site *site,
			 struct unwind_rule *rule)
{
	uint64_t within = site->address - site->in_call;
	struct go_function function;

	if (!table->go_table || !go_table_find(table->go_table, within, &function))
		return false;
	site->function_start = function.start;
	return go_rule(table->code.arch, table->go_table, &function, within, rule);
}

static enum rule_source find_rule_without_cfi(struct code *code, struct site *site,
					      struct unwind_rule *rule)
{
	site->is_trampoline = idiom_trampoline(code, site->address, rule);
	if (site->is_trampoline || idiom_rule(code, site->address, site->in_call, rule))
		return RULE_FROM_IDIOM;
	if (trace_rule(code, site->address, site->in_call, rule))
		return RULE_FROM_CODE;
	*rule = RULE_THAT_FAILS;
	return !site->in_call && trace_is_leaving_stack(code, site->address) ? RULE_FROM_CODE :
									       RULE_FROM_NOWHERE;
}

static enum rule_source find_rule(struct site_table *table, struct site *site,
				  struct unwind_rule *rule)
{
	enum rule_source source = RULE_FROM_NOWHERE;
	struct fde fde;

	/* The byte before a trampoline has another function's CFI, or an incomplete one. */
	site->is_trampoline = site->in_call && !site->is_return_target &&
			      idiom_trampoline(&table->code, site->address, rule);
	if (site->is_trampoline)
		return RULE_FROM_IDIOM;
	if (find_go_rule(table, site, rule))
		return RULE_FROM_GO_TABLE;
	if (cfi_index_find(&table->index, site->address - site->in_call, &fde)) {
		site->function_start = fde.start;
		source =
			cfi_rules_find(&table->cfi_rules, &fde, site->address, site->in_call, rule);
	}
	return source ? source : find_rule_without_cfi(&table->code, site, rule);
}

/* A trampoline begins at its address, whatever comes before that. */
static void mark_trampoline(struct site_table *table, struct site *site)
{
	struct fde fde;

	site->is_trampoline = true;
	site->in_call = false;
	site->function_start = cfi_index_find(&table->index, site->address, &fde) ? fde.start : 0;
}

static struct site *create_site(struct site_table *table, uint64_t address, bool is_return_address)
{
	struct site *site = arena_allocate(&table->arena, 1, sizeof(*site));
	struct unwind_rule rule;

	site->address = address;
	site->in_call = is_return_address;
	site->is_return_target =
		is_return_address && instruction_follows_call(&table->code, address);
	site->source = (uint8_t)find_rule(table, site, &rule);
	if (site->source == RULE_FROM_NOWHERE)
		return site;
	site->rule =
		(const void *)dictionary_key(dictionary_at(&table->rules, &rule, rule_size(&rule)));
	if (site->is_trampoline || rule.kind == RULE_SIGNAL)
		mark_trampoline(table, site);
	site->is_return_target |= site->is_trampoline || rule.kind == RULE_ROOT;
	return site;
}

struct site *site_table_find(struct site_table *table, uint64_t address, bool is_return_address)
{
	struct site *site = table_get(&table->sites[is_return_address], address);

	if (!site) {
		site = create_site(table, address, is_return_address);
		table_put(&table->sites[is_return_address], address, site);
	}
	return site;
}

bool site_frame_size(struct site_table *table, struct site *site, int32_t *frame_size)
{
	struct fde fde;

	if (!site->was_measured &&
	    cfi_index_find(&table->index, site->address - site->in_call, &fde))
		site->has_frame_size = trace_frame_size(&table->code, fde.start, fde.size,
							site->address, &site->frame_size);
	site->was_measured = true;
	*frame_size = site->frame_size;
	return site->has_frame_size;
}

bool site_may_begin_thread(struct site_table *table, const struct site *site)
{
	enum { MAX_INSTRUCTIONS = 3 };
	struct instruction instruction = { .next = site->address };

	for (int i = 0; i < MAX_INSTRUCTIONS; i++) {
		instruction = instruction_decode(&table->code, instruction.next);
		if (instruction.operation == OPERATION_OTHER)
			continue;
		if (instruction.operation != OPERATION_BRANCH)
			return false;
		const struct unwind_rule *rule =
			site_table_find(table, instruction_destination(&instruction), false)->rule;

		if (rule && rule->kind == RULE_ROOT)
			return true;
	}
	return false;
}
