#include "symbols/skimmer.h"

#include <dwarf.h>

#include "base/buffer.h"

/* A value whose size must be read, and the values of fixed size that come before it. */
struct step {
	uint32_t fixed_size;
	uint32_t form;
};

struct shape {
	uint64_t tag;
	bool has_children;
	bool has_addresses;
	const struct step *steps;
	size_t step_count;
	uint32_t tail_size; /* of the values after the last step */
};

static void read_shape(struct skimmer *skimmer, struct cursor *abbreviations, struct buffer *steps,
		       struct shape *shape)
{
	shape->tag = cursor_uleb(abbreviations);
	shape->has_children = cursor_u8(abbreviations);
	for (steps->size = 0;;) {
		uint64_t attribute = cursor_uleb(abbreviations);
		struct step step = { shape->tail_size, (uint32_t)cursor_uleb(abbreviations) };
		uint32_t size;

		if (!attribute && !step.form)
			break;
		if (step.form == DW_FORM_implicit_const)
			cursor_sleb(abbreviations);
		shape->has_addresses |= attribute == DW_AT_high_pc || attribute == DW_AT_ranges;
		if (form_has_fixed_size(step.form, &skimmer->encoding, &size)) {
			shape->tail_size += size;
		} else {
			buffer_add(steps, &step, sizeof(step));
			shape->tail_size = 0;
		}
	}
	shape->steps = arena_copy(&skimmer->arena, steps->bytes, steps->size);
	shape->step_count = steps->size / sizeof(struct step);
}

bool skimmer_init(struct skimmer *skimmer, struct cursor abbreviations,
		  const struct encoding *encoding)
{
	SCOPED(buffer) steps = { 0 };

	*skimmer = (struct skimmer){ .encoding = *encoding };
	for (uint64_t code; cursor_left(&abbreviations) && (code = cursor_uleb(&abbreviations));) {
		struct shape *shape = arena_allocate(&skimmer->arena, 1, sizeof(*shape));

		read_shape(skimmer, &abbreviations, &steps, shape);
		table_put(&skimmer->shapes, code, shape);
	}
	return !abbreviations.failed;
}

void skimmer_deinit(struct skimmer *skimmer)
{
	table_deinit(&skimmer->shapes);
	arena_deinit(&skimmer->arena);
}

/* Returns NULL for the entry that ends a list of children, and when `unit` fails. */
static inline const struct shape *pass_entry(const struct skimmer *skimmer, struct cursor *unit)
{
	uint64_t code = cursor_uleb(unit);
	const struct shape *shape = code ? table_get(&skimmer->shapes, code) : NULL;

	if (!shape) {
		if (code)
			cursor_fail(unit);
		return NULL;
	}
	for (size_t i = 0; i < shape->step_count; i++) {
		cursor_bytes(unit, shape->steps[i].fixed_size);
		form_read(unit, shape->steps[i].form, &skimmer->encoding);
	}
	cursor_bytes(unit, shape->tail_size);
	return shape;
}

static bool is_function(const struct shape *shape)
{
	return shape->tag == DW_TAG_subprogram || shape->tag == DW_TAG_inlined_subroutine;
}

bool skimmer_list_scopes(const struct skimmer *skimmer, struct cursor unit,
			 struct offset_list *offsets)
{
	const struct shape *outer = pass_entry(skimmer, &unit);

	if (!outer)
		return false;
	uint64_t wanted = is_function(outer) ? DW_TAG_inlined_subroutine : DW_TAG_subprogram;
	size_t hidden_below = SIZE_MAX; /* the depth of the function that is being passed over */

	for (size_t depth = outer->has_children; depth && cursor_left(&unit);) {
		uint64_t offset = cursor_offset(&unit);
		const struct shape *shape = pass_entry(skimmer, &unit);

		if (!shape) {
			depth--;
			continue;
		}
		if (depth <= hidden_below) {
			if (shape->tag == wanted && shape->has_addresses)
				*PUSH(offsets) = offset;
			hidden_below = is_function(outer) && is_function(shape) ? depth : SIZE_MAX;
		}
		depth += shape->has_children;
	}
	return !unit.failed;
}
