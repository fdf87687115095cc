#include "symbols/die_scan.h"

#include <dwarf.h>

#include "base/buffer.h"

/* A value whose size must be read, and the values of fixed size that come before it. */
struct skip_step {
	uint32_t fixed_size;
	uint32_t form;
};

struct abbreviation {
	uint64_t tag;
	bool has_children;
	bool has_addresses;
	const struct skip_step *steps;
	size_t step_count;
	uint32_t tail_size; /* of the values after the last step */
};

static void read_abbreviation(struct abbreviation_table *table, struct cursor *abbreviations,
			      struct buffer *steps, struct abbreviation *abbreviation)
{
	abbreviation->tag = cursor_uleb(abbreviations);
	abbreviation->has_children = cursor_u8(abbreviations);
	for (steps->size = 0;;) {
		uint64_t attribute = cursor_uleb(abbreviations);
		struct skip_step step = { abbreviation->tail_size,
					  (uint32_t)cursor_uleb(abbreviations) };
		uint32_t size;

		if (!attribute && !step.form)
			break;
		if (step.form == DW_FORM_implicit_const)
			cursor_sleb(abbreviations);
		abbreviation->has_addresses |=
			attribute == DW_AT_high_pc || attribute == DW_AT_ranges;
		if (form_has_fixed_size(step.form, &table->encoding, &size)) {
			abbreviation->tail_size += size;
		} else {
			buffer_add(steps, &step, sizeof(step));
			abbreviation->tail_size = 0;
		}
	}
	abbreviation->steps = arena_copy(&table->arena, steps->bytes, steps->size);
	abbreviation->step_count = steps->size / sizeof(struct skip_step);
}

bool abbreviation_table_init(struct abbreviation_table *table, struct cursor abbreviations,
			     const struct dwarf_encoding *encoding)
{
	SCOPED(buffer) steps = { 0 };

	*table = (struct abbreviation_table){ .encoding = *encoding };
	for (uint64_t code; cursor_left(&abbreviations) && (code = cursor_uleb(&abbreviations));) {
		struct abbreviation *abbreviation =
			arena_allocate(&table->arena, 1, sizeof(*abbreviation));

		read_abbreviation(table, &abbreviations, &steps, abbreviation);
		table_put(&table->by_code, code, abbreviation);
	}
	return !abbreviations.failed;
}

void abbreviation_table_deinit(struct abbreviation_table *table)
{
	table_deinit(&table->by_code);
	arena_deinit(&table->arena);
}

/* Returns NULL for the entry that ends a list of children, and when `unit` fails. */
static inline const struct abbreviation *skip_die(const struct abbreviation_table *table,
						  struct cursor *unit)
{
	uint64_t code = cursor_uleb(unit);
	const struct abbreviation *abbreviation = code ? table_get(&table->by_code, code) : NULL;

	if (!abbreviation) {
		if (code)
			cursor_fail(unit);
		return NULL;
	}
	for (size_t i = 0; i < abbreviation->step_count; i++) {
		cursor_bytes(unit, abbreviation->steps[i].fixed_size);
		form_read(unit, abbreviation->steps[i].form, &table->encoding);
	}
	cursor_bytes(unit, abbreviation->tail_size);
	return abbreviation;
}

static bool is_function(const struct abbreviation *abbreviation)
{
	return abbreviation->tag == DW_TAG_subprogram ||
	       abbreviation->tag == DW_TAG_inlined_subroutine;
}

bool die_scan_scopes(const struct abbreviation_table *table, struct cursor unit,
		     struct offset_list *offsets)
{
	const struct abbreviation *outer = skip_die(table, &unit);

	if (!outer)
		return false;
	uint64_t wanted = is_function(outer) ? DW_TAG_inlined_subroutine : DW_TAG_subprogram;
	size_t hidden_below = SIZE_MAX; /* the depth of the function that is being passed over */

	for (size_t depth = outer->has_children; depth && cursor_left(&unit);) {
		uint64_t offset = cursor_offset(&unit);
		const struct abbreviation *abbreviation = skip_die(table, &unit);

		if (!abbreviation) {
			depth--;
			continue;
		}
		if (depth <= hidden_below) {
			if (abbreviation->tag == wanted && abbreviation->has_addresses)
				*PUSH(offsets) = offset;
			hidden_below =
				is_function(outer) && is_function(abbreviation) ? depth : SIZE_MAX;
		}
		depth += abbreviation->has_children;
	}
	return !unit.failed;
}
