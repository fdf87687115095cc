#include "symbols/die_scan.h"

#include <dwarf.h>
#include <stdlib.h>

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
	bool has_name;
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
		abbreviation->has_name |=
			attribute == DW_AT_name || attribute == DW_AT_specification;
		table->has_types |= attribute == DW_AT_type;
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

void offset_list_deinit(struct offset_list *list)
{
	free(list->items);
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

static bool is_class(const struct abbreviation *abbreviation)
{
	return abbreviation->tag == DW_TAG_structure_type ||
	       abbreviation->tag == DW_TAG_class_type || abbreviation->tag == DW_TAG_union_type;
}

static bool is_relative(enum die_relatives relatives, const struct abbreviation *outer,
			const struct abbreviation *inner)
{
	switch (relatives) {
	case INNER_CODE:
		return inner->has_addresses &&
		       inner->tag ==
			       (is_function(outer) ? DW_TAG_inlined_subroutine : DW_TAG_subprogram);
	case TEMPLATE_ARGUMENTS:
		return inner->tag == DW_TAG_template_type_parameter ||
		       inner->tag == DW_TAG_template_value_parameter ||
		       inner->tag == DW_TAG_GNU_template_parameter_pack;
	case UNNAMED_CLASSES:
		return is_class(inner) && !inner->has_name;
	default:
		return true;
	}
}

static bool may_hold_relatives(enum die_relatives relatives, const struct abbreviation *outer,
			       const struct abbreviation *inner)
{
	if (relatives != INNER_CODE)
		return relatives == UNNAMED_CLASSES && inner->tag == DW_TAG_lexical_block;
	return !is_function(outer) || !is_function(inner);
}

bool die_scan_relatives(const struct abbreviation_table *table, struct cursor unit,
			enum die_relatives relatives, struct offset_list *offsets)
{
	const struct abbreviation *outer = skip_die(table, &unit);

	if (!outer)
		return false;
	size_t hidden_below = SIZE_MAX; /* the depth of the entry that is being passed over */

	for (size_t depth = outer->has_children; depth && cursor_left(&unit);) {
		uint64_t offset = cursor_offset(&unit);
		const struct abbreviation *abbreviation = skip_die(table, &unit);

		if (!abbreviation) {
			depth--;
			continue;
		}
		if (depth <= hidden_below) {
			if (is_relative(relatives, outer, abbreviation))
				*PUSH(offsets) = offset;
			hidden_below = may_hold_relatives(relatives, outer, abbreviation) ?
					       SIZE_MAX :
					       depth;
		}
		depth += abbreviation->has_children;
	}
	return !unit.failed;
}

bool die_scan_parents(const struct abbreviation_table *table, struct cursor unit,
		      struct range_map *parents)
{
	/* For each entry whose children are being read, 1 + its index in `parents`, or 0. */
	SCOPED(offset_list) open = { 0 };

	do {
		uint64_t offset = cursor_offset(&unit);
		const struct abbreviation *abbreviation = skip_die(table, &unit);

		if (!abbreviation && open.count && open.items[--open.count])
			parents->items[open.items[open.count] - 1].end = offset + 1;
		if (!abbreviation || !abbreviation->has_children)
			continue;
		bool is_parent = is_class(abbreviation) || is_function(abbreviation) ||
				 abbreviation->tag == DW_TAG_namespace;

		if (is_parent)
			range_map_add(parents, offset + 1, UINT64_MAX, offset);
		*PUSH(&open) = is_parent ? parents->count : 0;
	} while (open.count && cursor_left(&unit));
	range_map_seal(parents);
	return !unit.failed;
}
