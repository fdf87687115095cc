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
	struct buffer text;
	struct arena arena;
	unsigned depth;
	unsigned entries;
};

/* Counts a visit to the entry. Past the limits it gives none, which as a type stands for void. */
static struct die visit(struct mangler *mangler, struct die die)
{
	if (mangler->depth > MAX_DEPTH)
		mangler->entries = MAX_ENTRIES;
	return die.unit && ++mangler->entries <= MAX_ENTRIES ? die : (struct die){ 0 };
}

static bool visit_next(struct mangler *mangler, struct die_walk *walk, struct die *die)
{
	return die_walk_next(walk, die) && visit(mangler, *die).unit;
}

static struct die type_of(struct mangler *mangler, struct die die)
{
	return visit(mangler, die_follow(die, DW_AT_type));
}

static const char *name_of(struct mangler *mangler, struct die die)
{
	return die_text(die, DW_AT_name, &mangler->arena);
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

static void add_type(struct mangler *mangler, struct die type);
static bool add_path(struct mangler *mangler, struct die entry);

/* Passes typedefs and qualifiers, and notes whether one was const. */
static struct die bare_type(struct mangler *mangler, struct die type, bool *is_const)
{
	*is_const = false;
	while (type.tag == DW_TAG_const_type || type.tag == DW_TAG_volatile_type ||
	       type.tag == DW_TAG_restrict_type || type.tag == DW_TAG_typedef) {
		*is_const |= type.tag == DW_TAG_const_type;
		type = type_of(mangler, type);
	}
	return type;
}

/* A parameter's own qualifiers are no part of the function's type. */
static void add_parameter(struct mangler *mangler, struct die parameter)
{
	if (parameter.tag != DW_TAG_formal_parameter || die_has(parameter, DW_AT_artificial))
		return;
	bool is_const;
	struct die declared = type_of(mangler, parameter);
	struct die bare = bare_type(mangler, declared, &is_const);
	bool needs_typedef = !die_has(bare, DW_AT_name) && !die_follow(bare, DW_AT_type).unit;

	add_type(mangler, needs_typedef && !is_const ? declared : bare);
}

static void add_parameters(struct mangler *mangler, struct die function)
{
	struct die_walk children = die_walk_begin(function, CHILDREN);
	size_t before = mangler->text.size;

	for (struct die child; visit_next(mangler, &children, &child);) {
		add_parameter(mangler, child);
		if (child.tag == DW_TAG_unspecified_parameters)
			add(mangler, "z");
		if (child.tag != DW_TAG_GNU_formal_parameter_pack)
			continue;
		struct die_walk pack = die_walk_begin(child, CHILDREN);

		while (visit_next(mangler, &pack, &child))
			add_parameter(mangler, child);
	}
	if (mangler->text.size == before)
		add(mangler, "v");
}

static void add_array_bounds(struct mangler *mangler, struct die array)
{
	struct die_walk ranges = die_walk_begin(array, CHILDREN);

	for (struct die range; visit_next(mangler, &ranges, &range);) {
		struct form_value last = die_value(range, DW_AT_upper_bound);

		if (last.kind == VALUE_NUMBER)
			buffer_printf(&mangler->text, "A%" PRIu64 "_", last.number + 1);
		else
			add(mangler, "A_");
	}
}

static void add_named_type(struct mangler *mangler, struct die type)
{
	add(mangler, "N");
	add_path(mangler, type);
	add(mangler, "E");
}

/* A struct without a name goes by that of its typedef. */
static void add_typedef(struct mangler *mangler, struct die alias)
{
	struct die type = type_of(mangler, alias);

	if (die_has(type, DW_AT_name) ||
	    (type.tag != DW_TAG_structure_type && type.tag != DW_TAG_union_type &&
	     type.tag != DW_TAG_enumeration_type))
		add_type(mangler, type);
	else
		add_named_type(mangler,
			       die_parent(alias).offset == die_parent(type).offset ? alias : type);
}

static void add_base_type(struct mangler *mangler, const char *name)
{
	if (cxx_builtin_code(name))
		add(mangler, cxx_builtin_code(name));
	else
		add_respelled(mangler, name);
}

/* The code of a type that only modifies another one, or NULL. */
static const char *modifier_code(uint64_t tag)
{
	return tag == DW_TAG_pointer_type	   ? "P" :
	       tag == DW_TAG_reference_type	   ? "R" :
	       tag == DW_TAG_rvalue_reference_type ? "O" :
	       tag == DW_TAG_const_type		   ? "K" :
	       tag == DW_TAG_volatile_type	   ? "V" :
	       tag == DW_TAG_restrict_type	   ? "r" :
						     NULL;
}

static void add_type(struct mangler *mangler, struct die type)
{
	mangler->depth++;
	if (!type.unit) {
		add(mangler, "v");
	} else if (modifier_code(type.tag)) {
		add(mangler, modifier_code(type.tag));
		add_type(mangler, type_of(mangler, type));
	} else if (type.tag == DW_TAG_base_type || type.tag == DW_TAG_unspecified_type) {
		add_base_type(mangler, name_of(mangler, type));
	} else if (type.tag == DW_TAG_typedef) {
		add_typedef(mangler, type);
	} else if (type.tag == DW_TAG_array_type) {
		add_array_bounds(mangler, type);
		add_type(mangler, type_of(mangler, type));
	} else if (type.tag == DW_TAG_ptr_to_member_type) {
		add(mangler, "M");
		add_type(mangler, visit(mangler, die_follow(type, DW_AT_containing_type)));
		add_type(mangler, type_of(mangler, type));
	} else if (type.tag == DW_TAG_subroutine_type) {
		add(mangler, "F");
		add_type(mangler, type_of(mangler, type));
		add_parameters(mangler, type);
		add(mangler, "E");
	} else {
		add_named_type(mangler, type);
	}
	mangler->depth--;
}

/* Returns false unless the parameter has a value that is a number. */
static bool add_literal(struct mangler *mangler, struct die parameter)
{
	struct form_value value = die_value(parameter, DW_AT_const_value);
	bool is_negative = (int64_t)value.number < 0;

	if (value.kind != VALUE_NUMBER)
		return false;
	add(mangler, "L");
	add_type(mangler, type_of(mangler, parameter));
	buffer_printf(&mangler->text, "%s%" PRIu64 "E", is_negative ? "n" : "",
		      is_negative ? -value.number : value.number);
	return true;
}

/* Adds the arguments among the children of `owner` that it can spell, and counts them. */
static size_t add_template_arguments(struct mangler *mangler, struct die owner)
{
	struct die_walk children = die_walk_begin(owner, CHILDREN);
	size_t count = 0;

	/* A class may have any number of members, so those do not count as visits. */
	for (struct die child; die_walk_next(&children, &child);) {
		if (child.tag == DW_TAG_template_type_parameter) {
			add_type(mangler, type_of(mangler, child));
			count++;
		} else if (child.tag == DW_TAG_template_value_parameter) {
			count += add_literal(mangler, child);
		} else if (child.tag == DW_TAG_GNU_template_parameter_pack &&
			   child.tag != owner.tag) {
			count += add_template_arguments(mangler, child);
		}
	}
	return count;
}

/*
 * Returns whether the entry is a template. Its name has the arguments as text, in which lambdas
 * have no numbers. That text is the last resort, for the entries of the arguments are often left
 * out.
 */
static bool add_own_name(struct mangler *mangler, struct die entry, const char *name)
{
	size_t expected;
	size_t length = cxx_template_name_length(name, &expected);

	add_identifier(mangler, name, length);
	if (!name[length])
		return false;
	add(mangler, "I");
	size_t before = mangler->text.size;

	if (add_template_arguments(mangler, entry) != expected) {
		const char *text = name + length + strspn(name + length, " ") + 1;
		size_t size = strlen(text) - 1;

		mangler->text.size = before;
		add_respelled(mangler, arena_copy_text(&mangler->arena, text,
						       size - (text[size - 1] == ' ')));
	}
	add(mangler, "E");
	return true;
}

/* Whether a class without a name is a lambda's. Sets `call` to its operator(), or to none. */
static bool is_closure(struct mangler *mangler, struct die type, struct die *call)
{
	struct die_walk members = die_walk_begin(type, CHILDREN);
	bool has_lambda_member = false;

	while (visit_next(mangler, &members, call)) {
		const char *name = name_of(mangler, *call);

		if (text_has_prefix(name, "operator()"))
			return true;
		has_lambda_member |= strstr(name, "<lambda>") != NULL;
	}
	*call = (struct die){ 0 };
	return has_lambda_member;
}

static uint64_t source_order(struct die die)
{
	return die_value(die, DW_AT_decl_line).number << 32 |
	       (uint32_t)die_value(die, DW_AT_decl_column).number;
}

/* Counts the lambdas, or other unnamed classes, before `type` in the source of `parent`. */
static size_t count_earlier(struct mangler *mangler, struct die type, struct die parent,
			    bool are_closures)
{
	struct die_walk classes = die_walk_begin(parent, UNNAMED_CLASSES);
	uint64_t own_order = source_order(type);
	size_t count = 0;

	for (struct die other, call; visit_next(mangler, &classes, &other);) {
		uint64_t order = source_order(other);

		if (order < own_order || (order == own_order && other.offset < type.offset))
			count += is_closure(mangler, other, &call) == are_closures;
	}
	return count;
}

/* DWARF has only the instances of a generic lambda, so each of its parameters is a plain auto. */
static void add_lambda_signature(struct mangler *mangler, struct die call)
{
	size_t autos;

	cxx_template_name_length(name_of(mangler, call), &autos);
	if (autos)
		add(mangler, "T_");
	else
		add_parameters(mangler, call);
	for (size_t i = 1; i < autos; i++)
		buffer_printf(&mangler->text, "T%zu_", i - 1);
	add(mangler, "E");
}

static void add_unnamed_class(struct mangler *mangler, struct die type, struct die parent)
{
	struct die call;
	bool is_lambda = is_closure(mangler, type, &call);
	size_t earlier = count_earlier(mangler, type, parent, is_lambda);

	add(mangler, is_lambda ? "Ul" : "Ut");
	if (is_lambda)
		add_lambda_signature(mangler, call);
	if (earlier)
		buffer_printf(&mangler->text, "%zu", earlier - 1);
	add(mangler, "_");
}

/* `this` is the first parameter, and points to const in a const member function. */
static bool is_const_member(struct mangler *mangler, struct die function)
{
	struct die_walk children = die_walk_begin(function, CHILDREN);
	struct die child = { 0 };
	bool is_const;

	while (child.tag != DW_TAG_formal_parameter)
		if (!visit_next(mangler, &children, &child))
			return false;
	if (!die_has(child, DW_AT_artificial))
		return false;
	struct die pointer = bare_type(mangler, type_of(mangler, child), &is_const);

	bare_type(mangler, type_of(mangler, pointer), &is_const);
	return is_const;
}

/* Adds what follows _Z in the function's symbol. A template has its return type there. */
static void add_encoding(struct mangler *mangler, struct die function)
{
	add(mangler, is_const_member(mangler, function) ? "NK" : "N");
	bool is_template = add_path(mangler, function);

	add(mangler, "E");
	if (is_template && die_has(function, DW_AT_artificial))
		add(mangler, "Da"); /* a lambda returns auto */
	else if (is_template)
		add_type(mangler, type_of(mangler, function));
	add_parameters(mangler, function);
}

/*
 * Before the name of something local to it, a function is spelled without a return type. To get
 * that spelling, this demangles the name of an imaginary local variable, x.
 */
static void add_enclosing_function(struct mangler *mangler, struct die function)
{
	struct declaration declaration = die_declaration(function, &mangler->arena);
	const char *plain = name_of(mangler, declaration.first);
	size_t before = mangler->text.size;

	add(mangler, "_ZZ");
	if (text_has_prefix(declaration.name, "_Z"))
		add(mangler, declaration.name + strlen("_Z"));
	else if (die_has(declaration.first, DW_AT_external)) /* main, and functions of C */
		add_identifier(mangler, plain, strlen(plain));
	else
		add_encoding(mangler, visit(mangler, declaration.first));
	add(mangler, "E1x");
	AUTO_FREE char *spelled = demangle(buffer_text(&mangler->text) + before);

	mangler->text.size = before;
	if (spelled && strlen(spelled) > strlen("::x"))
		add_identifier(mangler, spelled, strlen(spelled) - strlen("::x"));
	else
		add_identifier(mangler, "?", 1);
}

/* Adds the names of all that is around the entry, and then its own. Returns as add_own_name(). */
static bool add_path(struct mangler *mangler, struct die entry)
{
	/* A class that is defined outside its parent refers to its declaration there. */
	struct die declared = die_follow(entry, DW_AT_specification);
	struct die outer = visit(mangler, die_parent(declared.unit ? declared : entry));
	const char *name = name_of(mangler, entry);
	bool is_template = false;

	mangler->depth++;
	if (outer.tag == DW_TAG_subprogram || outer.tag == DW_TAG_inlined_subroutine)
		add_enclosing_function(mangler, outer);
	else if (outer.unit)
		add_path(mangler, outer);
	if (*name)
		is_template = add_own_name(mangler, entry, name);
	else if (entry.tag == DW_TAG_namespace)
		add(mangler, "12_GLOBAL__N_1");
	else if (entry.unit)
		add_unnamed_class(mangler, entry,
				  outer.unit == entry.unit ? outer : die_root(entry.unit));
	mangler->depth--;
	return is_template;
}

char *cxx_function_name(struct die function)
{
	struct mangler mangler = { 0 };

	add(&mangler, "_Z");
	add_encoding(&mangler, function);
	char *name = mangler.entries <= MAX_ENTRIES ? demangle(buffer_text(&mangler.text)) : NULL;

	buffer_deinit(&mangler.text);
	arena_deinit(&mangler.arena);
	return name;
}
