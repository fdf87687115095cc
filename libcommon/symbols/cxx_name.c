/*
 * The name is mangled by the rules of the Itanium ABI, and the demangler then spells it. An
 * identifier may hold any text, so whatever is already spelled out goes in as one.
 */
#include "symbols/cxx_name.h"

#include <inttypes.h>

#include "elf/demangle.h"
#include "symbols/cxx_spelling.h"

/* Types can refer to each other without end in a damaged file, and grow exponentially in any. */
enum { MAX_DEPTH = 100, MAX_ENTRIES = 5000 };

struct mangler {
	struct declarations *declarations;
	struct buffer text;
	struct arena arena;
	unsigned depth;
	unsigned entries;
};

/* What mangling needs of an entry. A zeroed one stands for void, or for no entry. */
struct cxx_entry {
	struct die_place place;
	uint16_t tag;
	const char *name;      /* "" if it has none */
	struct die_place type; /* DW_AT_type */
};

struct cxx_entries {
	struct cxx_entry *items;
	size_t count;
};

static void mangler_deinit(struct mangler *mangler)
{
	buffer_deinit(&mangler->text);
	arena_deinit(&mangler->arena);
}

static struct error *read_attribute(struct die_place place, uint16_t attribute,
				    struct form_value *value)
{
	SCOPED(die) die = { 0 };

	TRY(die_open(place.unit, place.offset, &die));
	return die_read(&die, attribute, value);
}

static struct error *read_reference(const struct die *die, uint16_t attribute,
				    struct die_place *target)
{
	struct form_value value;

	TRY(die_read(die, attribute, &value));
	return die_follow(die, value, target);
}

static struct error *read_entry(struct mangler *mangler, struct die_place place,
				struct cxx_entry *entry)
{
	SCOPED(die) die = { 0 };
	struct form_value name;

	*entry = (struct cxx_entry){ .name = "" };
	if (mangler->depth > MAX_DEPTH)
		mangler->entries = MAX_ENTRIES;
	if (!place.unit || ++mangler->entries > MAX_ENTRIES)
		return NULL;
	TRY(die_open(place.unit, place.offset, &die));
	entry->place = place;
	entry->tag = die.tag;
	TRY(die_read(&die, DW_AT_name, &name));
	TRY(unit_read_string(place.unit, name, &mangler->arena, &entry->name));
	return read_reference(&die, DW_AT_type, &entry->type);
}

static struct error *read_relatives(struct mangler *mangler, struct die_place place,
				    enum die_relatives relatives, struct cxx_entries *entries)
{
	SCOPED(offset_list) offsets = { 0 };

	TRY(unit_list_relatives(place.unit, place.offset, relatives, &offsets));
	entries->count = MIN(offsets.count, MAX_ENTRIES);
	entries->items = arena_allocate(&mangler->arena, entries->count, sizeof(*entries->items));
	for (size_t i = 0; i < entries->count; i++)
		TRY(read_entry(mangler, (struct die_place){ place.unit, offsets.items[i] },
			       &entries->items[i]));
	return NULL;
}

static void add(struct mangler *mangler, const char *code)
{
	buffer_add_text(&mangler->text, code);
}

static void add_identifier(struct mangler *mangler, const char *text, size_t length)
{
	buffer_printf(&mangler->text, "%zu%.*s", length, (int)length, text);
}

static void add_respelled(struct mangler *mangler, const char *name)
{
	AUTO_FREE char *spelled = cxx_respell(name);

	add_identifier(mangler, spelled, strlen(spelled));
}

static struct error *add_type(struct mangler *mangler, struct die_place type);
static struct error *add_path(struct mangler *mangler, const struct cxx_entry *entry,
			      bool *is_template);

/* Passes typedefs and qualifiers, and notes whether one was const. */
static struct error *read_bare_type(struct mangler *mangler, struct die_place place,
				    struct cxx_entry *type, bool *is_const)
{
	for (*is_const = false;; place = type->type) {
		TRY(read_entry(mangler, place, type));
		*is_const |= type->tag == DW_TAG_const_type;
		if (type->tag != DW_TAG_const_type && type->tag != DW_TAG_volatile_type &&
		    type->tag != DW_TAG_restrict_type && type->tag != DW_TAG_typedef)
			return NULL;
	}
}

static struct error *is_artificial(const struct cxx_entry *entry, bool *result)
{
	struct form_value flag;

	TRY(read_attribute(entry->place, DW_AT_artificial, &flag));
	*result = flag.kind != VALUE_ABSENT;
	return NULL;
}

/* A parameter's own qualifiers are no part of the function's type. */
static struct error *add_parameter(struct mangler *mangler, const struct cxx_entry *parameter)
{
	struct cxx_entry type;
	bool flag;

	TRY(is_artificial(parameter, &flag));
	if (flag)
		return NULL;
	TRY(read_bare_type(mangler, parameter->type, &type, &flag));
	return add_type(mangler,
			*type.name || type.type.unit || flag ? type.place : parameter->type);
}

static struct error *add_parameters(struct mangler *mangler, struct die_place function)
{
	size_t before = mangler->text.size;
	struct cxx_entries children;

	TRY(read_relatives(mangler, function, CHILDREN, &children));
	for (size_t i = 0; i < children.count; i++) {
		const struct cxx_entry *child = &children.items[i];
		struct cxx_entries pack = { 0 };

		if (child->tag == DW_TAG_formal_parameter)
			TRY(add_parameter(mangler, child));
		if (child->tag == DW_TAG_unspecified_parameters)
			add(mangler, "z");
		if (child->tag == DW_TAG_GNU_formal_parameter_pack)
			TRY(read_relatives(mangler, child->place, CHILDREN, &pack));
		for (size_t j = 0; j < pack.count; j++)
			if (pack.items[j].tag == DW_TAG_formal_parameter)
				TRY(add_parameter(mangler, &pack.items[j]));
	}
	if (mangler->text.size == before)
		add(mangler, "v");
	return NULL;
}

static struct error *add_array_bounds(struct mangler *mangler, struct die_place array)
{
	struct cxx_entries ranges;

	TRY(read_relatives(mangler, array, CHILDREN, &ranges));
	for (size_t i = 0; i < ranges.count && ranges.items[i].tag; i++) {
		struct form_value last;

		TRY(read_attribute(ranges.items[i].place, DW_AT_upper_bound, &last));
		if (last.kind == VALUE_NUMBER)
			buffer_printf(&mangler->text, "A%" PRIu64 "_", last.number + 1);
		else
			add(mangler, "A_");
	}
	return NULL;
}

static struct error *add_named_type(struct mangler *mangler, const struct cxx_entry *type)
{
	bool is_template;

	add(mangler, "N");
	TRY(add_path(mangler, type, &is_template));
	add(mangler, "E");
	return NULL;
}

/* A struct without a name goes by that of its typedef. */
static struct error *add_typedef(struct mangler *mangler, const struct cxx_entry *alias)
{
	struct cxx_entry type;
	uint64_t own_parent;
	uint64_t its_parent;

	TRY(read_entry(mangler, alias->type, &type));
	if (*type.name || (type.tag != DW_TAG_structure_type && type.tag != DW_TAG_union_type &&
			   type.tag != DW_TAG_enumeration_type))
		return add_type(mangler, alias->type);
	TRY(unit_find_parent(alias->place.unit, alias->place.offset, &own_parent));
	TRY(unit_find_parent(type.place.unit, type.place.offset, &its_parent));
	return add_named_type(mangler, own_parent == its_parent ? alias : &type);
}

static struct error *add_member_pointer(struct mangler *mangler, const struct cxx_entry *type)
{
	SCOPED(die) die = { 0 };
	struct die_place owner;

	TRY(die_open(type->place.unit, type->place.offset, &die));
	TRY(read_reference(&die, DW_AT_containing_type, &owner));
	add(mangler, "M");
	TRY(add_type(mangler, owner));
	return add_type(mangler, type->type);
}

/* The code of a type that only modifies another one, or NULL. */
static const char *modifier_code(uint16_t tag)
{
	return tag == DW_TAG_pointer_type	   ? "P" :
	       tag == DW_TAG_reference_type	   ? "R" :
	       tag == DW_TAG_rvalue_reference_type ? "O" :
	       tag == DW_TAG_const_type		   ? "K" :
	       tag == DW_TAG_volatile_type	   ? "V" :
	       tag == DW_TAG_restrict_type	   ? "r" :
						     NULL;
}

static struct error *add_type_entry(struct mangler *mangler, const struct cxx_entry *type)
{
	if (modifier_code(type->tag)) {
		add(mangler, modifier_code(type->tag));
		return add_type(mangler, type->type);
	}
	switch (type->tag) {
	case 0:
		add(mangler, "v");
		return NULL;
	case DW_TAG_base_type:
	case DW_TAG_unspecified_type:
		if (cxx_builtin_code(type->name))
			add(mangler, cxx_builtin_code(type->name));
		else
			add_respelled(mangler, type->name);
		return NULL;
	case DW_TAG_typedef:
		return add_typedef(mangler, type);
	case DW_TAG_array_type:
		TRY(add_array_bounds(mangler, type->place));
		return add_type(mangler, type->type);
	case DW_TAG_ptr_to_member_type:
		return add_member_pointer(mangler, type);
	case DW_TAG_subroutine_type:
		add(mangler, "F");
		TRY(add_type(mangler, type->type));
		TRY(add_parameters(mangler, type->place));
		add(mangler, "E");
		return NULL;
	default:
		return add_named_type(mangler, type);
	}
}

static struct error *add_type(struct mangler *mangler, struct die_place type)
{
	struct cxx_entry entry;

	TRY(read_entry(mangler, type, &entry));
	mangler->depth++;
	TRY(add_type_entry(mangler, &entry));
	mangler->depth--;
	return NULL;
}

/* Adds the arguments among the children of `owner` that it can spell, and counts them. */
static struct error *add_template_arguments(struct mangler *mangler, struct die_place owner,
					    bool is_pack, size_t *count)
{
	struct cxx_entries children;

	TRY(read_relatives(mangler, owner, TEMPLATE_ARGUMENTS, &children));
	for (size_t i = 0; i < children.count; i++) {
		const struct cxx_entry *child = &children.items[i];
		struct form_value value = { 0 };

		if (child->tag == DW_TAG_GNU_template_parameter_pack && !is_pack)
			TRY(add_template_arguments(mangler, child->place, true, count));
		if (child->tag == DW_TAG_template_type_parameter)
			TRY(add_type(mangler, child->type));
		if (child->tag == DW_TAG_template_value_parameter)
			TRY(read_attribute(child->place, DW_AT_const_value, &value));
		if (value.kind == VALUE_NUMBER) {
			bool is_negative = (int64_t)value.number < 0;

			add(mangler, "L");
			TRY(add_type(mangler, child->type));
			buffer_printf(&mangler->text, "%s%" PRIu64 "E", is_negative ? "n" : "",
				      is_negative ? -value.number : value.number);
		}
		*count +=
			child->tag == DW_TAG_template_type_parameter || value.kind == VALUE_NUMBER;
	}
	return NULL;
}

/*
 * The name has the template arguments as text, in which lambdas have no numbers. That text is the
 * last resort, for the entries of the arguments are often left out.
 */
static struct error *add_own_name(struct mangler *mangler, const struct cxx_entry *entry,
				  bool *is_template)
{
	size_t expected;
	size_t length = cxx_template_name_length(entry->name, &expected);
	size_t count = 0;

	add_identifier(mangler, entry->name, length);
	*is_template = entry->name[length];
	if (!*is_template)
		return NULL;
	add(mangler, "I");
	size_t before = mangler->text.size;

	TRY(add_template_arguments(mangler, entry->place, false, &count));
	if (count != expected) {
		const char *text = entry->name + length + strspn(entry->name + length, " ") + 1;
		size_t size = strlen(text) - 1;

		mangler->text.size = before;
		add_respelled(mangler, arena_copy_text(&mangler->arena, text,
						       size - (text[size - 1] == ' ')));
	}
	add(mangler, "E");
	return NULL;
}

/* Sets `call` to the operator() of a class without a name, and whether it is that of a lambda. */
static struct error *find_call_operator(struct mangler *mangler, const struct cxx_entry *type,
					struct cxx_entry *call, bool *is_closure)
{
	struct cxx_entries members = { 0 };

	*call = (struct cxx_entry){ 0 };
	*is_closure = false;
	if (type->tag && !*type->name)
		TRY(read_relatives(mangler, type->place, CHILDREN, &members));
	for (size_t i = 0; i < members.count && !call->tag; i++) {
		if (text_has_prefix(members.items[i].name, "operator()"))
			*call = members.items[i];
		*is_closure |= call->tag || strstr(members.items[i].name, "<lambda>");
	}
	return NULL;
}

static struct error *read_source_order(struct die_place place, uint64_t *order)
{
	struct form_value line;
	struct form_value column;

	TRY(read_attribute(place, DW_AT_decl_line, &line));
	TRY(read_attribute(place, DW_AT_decl_column, &column));
	*order = line.number << 32 | (uint32_t)column.number;
	return NULL;
}

/* Counts the lambdas, or other unnamed classes, before `type` in the source of `parent`. */
static struct error *count_earlier(struct mangler *mangler, const struct cxx_entry *type,
				   uint64_t parent, bool is_closure, size_t *count)
{
	struct cxx_entries classes;
	uint64_t own_order;

	TRY(read_source_order(type->place, &own_order));
	TRY(read_relatives(mangler, (struct die_place){ type->place.unit, parent }, UNNAMED_CLASSES,
			   &classes));
	for (size_t i = 0; i < classes.count && classes.items[i].tag; i++) {
		const struct cxx_entry *other = &classes.items[i];
		struct cxx_entry call;
		bool is_other_closure;
		uint64_t order;

		TRY(read_source_order(other->place, &order));
		if (order > own_order ||
		    (order == own_order && other->place.offset >= type->place.offset))
			continue;
		TRY(find_call_operator(mangler, other, &call, &is_other_closure));
		*count += is_other_closure == is_closure;
	}
	return NULL;
}

/* DWARF has only the instances of a generic lambda, so each of its parameters is a plain auto. */
static struct error *add_lambda_signature(struct mangler *mangler, const struct cxx_entry *call)
{
	size_t autos = 0;

	if (call->tag)
		cxx_template_name_length(call->name, &autos);
	if (call->tag && !autos)
		return add_parameters(mangler, call->place);
	add(mangler, autos ? "T_" : "v");
	for (size_t i = 1; i < autos; i++)
		buffer_printf(&mangler->text, "T%zu_", i - 1);
	return NULL;
}

static struct error *add_unnamed_class(struct mangler *mangler, const struct cxx_entry *type,
				       uint64_t parent)
{
	struct cxx_entry call;
	bool is_closure;
	size_t earlier = 0;

	TRY(find_call_operator(mangler, type, &call, &is_closure));
	TRY(count_earlier(mangler, type, parent, is_closure, &earlier));
	add(mangler, is_closure ? "Ul" : "Ut");
	if (is_closure) {
		TRY(add_lambda_signature(mangler, &call));
		add(mangler, "E");
	}
	if (earlier)
		buffer_printf(&mangler->text, "%zu", earlier - 1);
	add(mangler, "_");
	return NULL;
}

/* `this` is the first parameter, and points to const in a const member function. */
static struct error *is_const_member(struct mangler *mangler, struct die_place function,
				     bool *result)
{
	struct cxx_entries children;
	struct cxx_entry type;
	size_t i = 0;

	*result = false;
	TRY(read_relatives(mangler, function, CHILDREN, &children));
	while (i < children.count && children.items[i].tag != DW_TAG_formal_parameter)
		i++;
	if (i < children.count)
		TRY(is_artificial(&children.items[i], result));
	if (!*result)
		return NULL;
	TRY(read_bare_type(mangler, children.items[i].type, &type, result));
	return read_bare_type(mangler, type.type, &type, result);
}

/* Adds what follows _Z in the function's symbol. A template has its return type there. */
static struct error *add_encoding(struct mangler *mangler, const struct cxx_entry *function)
{
	bool is_const;
	bool is_template;
	bool is_lambda;

	TRY(is_const_member(mangler, function->place, &is_const));
	add(mangler, is_const ? "NK" : "N");
	TRY(add_path(mangler, function, &is_template));
	add(mangler, "E");
	TRY(is_artificial(function, &is_lambda));
	if (is_template && is_lambda)
		add(mangler, "Da"); /* auto */
	else if (is_template)
		TRY(add_type(mangler, function->type));
	return add_parameters(mangler, function->place);
}

/* Spells a function as it is before the name of something local to it: without a return type. */
static struct error *spell_scope(struct mangler *mangler, const struct declaration *function,
				 char **name)
{
	size_t before = mangler->text.size;
	struct cxx_entry entry;
	struct form_value external;

	TRY(read_entry(mangler, function->first, &entry));
	if (!entry.tag)
		return NULL;
	TRY(read_attribute(entry.place, DW_AT_external, &external));
	add(mangler, "_ZZ");
	if (function->name && strncmp(function->name, "_Z", 2) == 0)
		add(mangler, function->name + 2);
	else if (external.kind != VALUE_ABSENT) /* main, and functions of C */
		add_identifier(mangler, entry.name, strlen(entry.name));
	else
		TRY(add_encoding(mangler, &entry));
	add(mangler, "E1x");
	*name = demangle(buffer_text(&mangler->text) + before);
	mangler->text.size = before;
	if (*name && strlen(*name) > strlen("::x"))
		(*name)[strlen(*name) - strlen("::x")] = '\0';
	return NULL;
}

static struct error *add_enclosing_function(struct mangler *mangler, struct die_place place)
{
	SCOPED(die) die = { 0 };
	const struct declaration *declaration;
	AUTO_FREE char *name = NULL;

	TRY(die_open(place.unit, place.offset, &die));
	TRY(declarations_find(mangler->declarations, &die, &declaration));
	TRY(spell_scope(mangler, declaration, &name));
	add_identifier(mangler, name ? name : "?", name ? strlen(name) : 1);
	return NULL;
}

/* A class that is defined outside its parent refers to its declaration there. */
static struct error *find_parent(struct die_place place, struct die_place *parent)
{
	SCOPED(die) die = { 0 };

	TRY(die_open(place.unit, place.offset, &die));
	TRY(read_reference(&die, DW_AT_specification, parent));
	if (!parent->unit)
		*parent = place;
	return unit_find_parent(parent->unit, parent->offset, &parent->offset);
}

/* Adds the names of all that is around the entry, and then its own. */
static struct error *add_path(struct mangler *mangler, const struct cxx_entry *entry,
			      bool *is_template)
{
	struct cxx_entry outer = { 0 };
	struct die_place parent;

	TRY(find_parent(entry->place, &parent));
	if (parent.offset)
		TRY(read_entry(mangler, parent, &outer));
	mangler->depth++;
	if (outer.tag == DW_TAG_subprogram || outer.tag == DW_TAG_inlined_subroutine)
		TRY(add_enclosing_function(mangler, parent));
	else if (outer.tag)
		TRY(add_path(mangler, &outer, is_template));
	*is_template = false;
	if (*entry->name)
		TRY(add_own_name(mangler, entry, is_template));
	else if (entry->tag == DW_TAG_namespace)
		add(mangler, "12_GLOBAL__N_1");
	else
		TRY(add_unnamed_class(mangler, entry,
				      parent.unit == entry->place.unit ? parent.offset : 0));
	mangler->depth--;
	return NULL;
}

struct error *cxx_function_name(struct declarations *declarations, struct die_place function,
				char **name)
{
	SCOPED(mangler) mangler = { .declarations = declarations };
	struct cxx_entry entry;

	TRY(read_entry(&mangler, function, &entry));
	add(&mangler, "_Z");
	TRY(add_encoding(&mangler, &entry));
	if (mangler.entries <= MAX_ENTRIES)
		*name = demangle(buffer_text(&mangler.text));
	return NULL;
}
