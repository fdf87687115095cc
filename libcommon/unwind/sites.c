#include "unwind/sites.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/arena.h"
#include "unwind/cfi_index.h"
#include "unwind/cfi_row.h"
#include "unwind/idiom.h"
#include "unwind/instruction.h"
#include "unwind/trace.h"

enum answer { NOT_ASKED, NO, YES };

/* A stretch of a function in which one rule is known to hold. */
struct row {
	uint64_t first;
	uint64_t last;
	const struct unwind_rule *rule;
	struct row *next; /* of the same function */
};

struct site_table {
	struct cfi_index *index;
	struct code code;
	bool is_go;
	struct arena arena;
	struct table sites[2]; /* by address; return addresses are in the second */
	struct table rows;     /* by the start of their function */
	struct table rules;    /* by hash: many sites share few rules */
};

struct site_table *site_table_create(struct elf_file *elf)
{
	if (elf->machine != EM_X86_64 || elf->word_size != sizeof(uint64_t))
		return NULL;
	struct site_table *table = memory_allocate(1, sizeof(*table));

	table->index = cfi_index_create(elf);
	table->code.elf = elf;
	table->is_go = elf_find_section(elf, ".go.buildinfo");
	return table;
}

void site_table_destroy(struct site_table *table)
{
	if (!table)
		return;
	site_table_clear(table);
	cfi_index_destroy(table->index);
	free(table);
}

void site_table_clear(struct site_table *table)
{
	code_deinit(&table->code);
	arena_deinit(&table->arena);
	table_deinit(&table->sites[0]);
	table_deinit(&table->sites[1]);
	table_deinit(&table->rows);
	table_deinit(&table->rules);
}

size_t site_table_size(const struct site_table *table)
{
	size_t entries = table->sites[0].capacity + table->sites[1].capacity + table->rows.capacity;

	return table->arena.size + code_size(&table->code) + entries * sizeof(struct table_entry);
}

static const struct unwind_rule *share_rule(struct site_table *table,
					    const struct unwind_rule *draft)
{
	uint64_t hash = rule_hash(draft);
	const struct unwind_rule *rule = table_get(&table->rules, hash);

	if (!rule) {
		rule = arena_copy(&table->arena, draft, sizeof(*draft));
		table_put(&table->rules, hash, rule);
	}
	return rule;
}

static bool is_in_red_zone(const struct recipe *cfa)
{
	struct cursor code = cursor_over(cfa->expression, cfa->expression_size);

	return cursor_u8(&code) == DW_OP_breg7 && cursor_sleb(&code) < 0;
}

static const struct unwind_rule *share_cfi_rule(struct site_table *table, const struct fde *fde,
						struct unwind_rule *rule)
{
	SCOPED(buffer) expression = { 0 };

	if (is_in_red_zone(&rule->cfa) &&
	    idiom_sliding_frame(&table->code, fde->start, &expression)) {
		rule->cfa.expression = arena_copy(&table->arena, expression.bytes, expression.size);
		rule->cfa.expression_size = (uint32_t)expression.size;
	}
	return share_rule(table, rule);
}

/* Most of a function's body is one row, so libdwarf is seldom asked twice. */
static const struct unwind_rule *find_cfi_rule(struct site_table *table, const struct fde *fde,
					       uint64_t address)
{
	struct row *rows = table_get(&table->rows, fde->start);
	struct unwind_rule rule;
	uint64_t first = 0;

	for (const struct row *row = rows; row; row = row->next)
		if (row->first <= address && address <= row->last)
			return row->rule;
	if (!cfi_row_rule(&arch_x86_64, fde, address, &rule, &first))
		return NULL;
	if (!rows || rows->first != first) {
		struct row row = { .first = first,
				   .rule = share_cfi_rule(table, fde, &rule),
				   .next = rows };

		rows = arena_copy(&table->arena, &row, sizeof(row));
		table_put(&table->rows, fde->start, rows);
	}
	rows->last = address;
	return rows->rule;
}

static bool find_idiom(struct site_table *table, struct site *site, struct unwind_rule *rule)
{
	site->planted = idiom_trampoline(&table->code, site->address, rule);
	if (site->planted)
		return true;
	*rule = (struct unwind_rule){ .kind = RULE_ROOT };
	return idiom_is_root(&table->code, site->address, site->in_call) ||
	       (table->is_go && site->in_call &&
		idiom_switches_stacks(&table->code, site->address));
}

/* Sets the site's rule, if there is one. */
static enum rule_source find_rule(struct site_table *table, struct site *site)
{
	uint64_t within = site->address - site->in_call;
	struct unwind_rule rule;
	struct fde fde;
	bool described = cfi_index_find(table->index, within, &fde);

	site->function_start = described ? fde.start : 0;
	/* Go's call frame information does not tell where its stacks begin. */
	if ((table->is_go || !described) && find_idiom(table, site, &rule)) {
		site->rule = share_rule(table, &rule);
		return RULE_FROM_IDIOM;
	}
	site->rule = described ? find_cfi_rule(table, &fde, within) : NULL;
	if (site->rule)
		return RULE_FROM_CFI;
	if (!trace_rule(&table->code, site->address, site->in_call, &rule))
		return RULE_FROM_NOWHERE;
	site->rule = share_rule(table, &rule);
	return RULE_FROM_CODE;
}

/* A trampoline begins at its address, whatever comes before that. */
static void mark_planted(struct site_table *table, struct site *site)
{
	struct fde fde;

	site->planted = true;
	site->in_call = false;
	site->function_start = cfi_index_find(table->index, site->address, &fde) ? fde.start : 0;
}

static struct site *create_site(struct site_table *table, uint64_t address, bool is_return_address)
{
	struct site *site = arena_allocate(&table->arena, 1, sizeof(*site));

	site->address = address;
	site->in_call = is_return_address;
	site->source = (uint8_t)find_rule(table, site);
	if (site->planted || (site->rule && site->rule->kind == RULE_SIGNAL))
		mark_planted(table, site);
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

bool site_takes_returns(struct site_table *table, struct site *site)
{
	if (site->planted || (site->rule && site->rule->kind == RULE_ROOT))
		return true;
	if (site->follows_call == NOT_ASKED)
		site->follows_call =
			instruction_follows_call(&table->code, site->address) ? YES : NO;
	return site->follows_call == YES;
}

static bool measure_frame(struct site_table *table, struct site *site)
{
	struct fde fde;

	return cfi_index_find(table->index, site->address - site->in_call, &fde) &&
	       trace_frame_size(&table->code, fde.start, fde.size, site->address,
				&site->frame_size);
}

bool site_frame_size(struct site_table *table, struct site *site, int32_t *frame_size)
{
	if (site->has_frame_size == NOT_ASKED)
		site->has_frame_size = measure_frame(table, site) ? YES : NO;
	*frame_size = site->frame_size;
	return site->has_frame_size == YES;
}
