#include "symbols/abbreviation.h"

#include "base/buffer.h"

struct attribute_spec {
	uint64_t name;
	uint32_t form;
	int64_t constant; /* the value of DW_FORM_implicit_const, which the entries lack */
};

/* Returns false at the end of the abbreviation. */
static inline bool read_spec(struct cursor *attributes, struct attribute_spec *spec)
{
	spec->name = cursor_uleb(attributes);
	spec->form = (uint32_t)cursor_uleb(attributes);
	spec->constant = spec->form == DW_FORM_implicit_const ? cursor_sleb(attributes) : 0;
	return spec->name || spec->form;
}

static const struct abbreviation *read_abbreviation(struct abbreviation_table *table,
						    struct buffer *steps)
{
	struct abbreviation *abbreviation = arena_allocate(&table->arena, 1, sizeof(*abbreviation));

	abbreviation->tag = cursor_uleb(&table->unread);
	abbreviation->has_children = cursor_u8(&table->unread);
	abbreviation->attributes = table->unread;
	steps->size = 0;
	for (struct attribute_spec spec; read_spec(&table->unread, &spec);) {
		const struct skip_step step = { abbreviation->tail_size, spec.form };
		uint32_t size;

		abbreviation->has_name |=
			spec.name == DW_AT_name || spec.name == DW_AT_specification;
		abbreviation->has_addresses |=
			spec.name == DW_AT_high_pc || spec.name == DW_AT_ranges;
		table->has_types |= spec.name == DW_AT_type;
		if (form_has_fixed_size(spec.form, &table->encoding, &size)) {
			abbreviation->tail_size += size;
		} else {
			buffer_add(steps, &step, sizeof(step));
			abbreviation->tail_size = 0;
		}
	}
	abbreviation->steps = arena_copy(&table->arena, steps->bytes, steps->size);
	abbreviation->step_count = steps->size / sizeof(struct skip_step);
	return table->unread.failed ? NULL : abbreviation;
}

/* Returns NULL if the table ends first, which leaves its cursor failed. */
static const struct abbreviation *read_up_to(struct abbreviation_table *table, uint64_t wanted)
{
	SCOPED(buffer) steps = { 0 };

	for (uint64_t code; (code = cursor_uleb(&table->unread));) {
		const struct abbreviation *abbreviation = read_abbreviation(table, &steps);

		if (abbreviation)
			table_put(&table->by_code, code, abbreviation);
		if (code == wanted)
			return abbreviation;
	}
	cursor_fail(&table->unread);
	return NULL;
}

void abbreviation_table_deinit(struct abbreviation_table *table)
{
	table_deinit(&table->by_code);
	arena_deinit(&table->arena);
}

bool abbreviation_table_has_types(struct abbreviation_table *table)
{
	read_up_to(table, 0); /* which is no code, so all are read */
	return table->has_types;
}

/* Reads the code that begins an entry. One that the table lacks fails `unit`. */
static inline const struct abbreviation *read_code(struct abbreviation_table *table,
						   struct cursor *unit)
{
	uint64_t code = cursor_uleb(unit);

	if (!code)
		return NULL;
	const struct abbreviation *abbreviation =
		table_get(&table->by_code, code) ?: read_up_to(table, code);

	if (!abbreviation)
		cursor_fail(unit);
	return abbreviation;
}

const struct abbreviation *abbreviation_skip_entry(struct abbreviation_table *table,
						   struct cursor *unit)
{
	const struct abbreviation *abbreviation = read_code(table, unit);

	if (!abbreviation)
		return NULL;
	for (size_t i = 0; i < abbreviation->step_count; i++) {
		cursor_bytes(unit, abbreviation->steps[i].fixed_size);
		form_read(unit, abbreviation->steps[i].form, &table->encoding);
	}
	cursor_bytes(unit, abbreviation->tail_size);
	return unit->failed ? NULL : abbreviation;
}

/* What compilers wrote before the attribute was in the standard; or the attribute itself. */
static uint16_t forerunner_of(uint16_t attribute)
{
	return attribute == DW_AT_linkage_name ? DW_AT_MIPS_linkage_name :
	       attribute == DW_AT_addr_base    ? DW_AT_GNU_addr_base :
	       attribute == DW_AT_dwo_name     ? DW_AT_GNU_dwo_name :
						 attribute;
}

struct form_value abbreviation_read_value(struct abbreviation_table *table, struct cursor *unit,
					  uint16_t attribute)
{
	const struct abbreviation *abbreviation = read_code(table, unit);
	struct cursor attributes = abbreviation ? abbreviation->attributes : cursor_over(NULL, 0);

	for (struct attribute_spec spec; read_spec(&attributes, &spec);) {
		struct form_value value = form_read(unit, spec.form, &table->encoding);

		if (spec.name != attribute && spec.name != forerunner_of(attribute))
			continue;
		if (spec.form == DW_FORM_implicit_const)
			value.number = (uint64_t)spec.constant;
		return value;
	}
	return (struct form_value){ .kind = VALUE_ABSENT };
}
