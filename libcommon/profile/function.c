/*
 * A symbol gives the file of a line, which need not be that of its function: a body may #include a
 * part of itself, and compilers misplace lines at the edges of inlined calls. So places are first
 * gathered into bodies, and bodies with one name and one first line are taken for one function,
 * unless each is seen to be a static function of another C or C++ file.
 */
#include "profile/function.h"

#include <stdlib.h>

#include "base/dictionary.h"
#include "profile/namesakes.h"
#include "profile/profile.h"

/* A line that lies further below its function's first says nothing of the function's file. */
enum { MAX_FUNCTION_LINES = 200 };

const struct function unknown_function = {
	.name = UNKNOWN_NAME,
	.plain_name = UNKNOWN_NAME,
	.shown_name = UNKNOWN_NAME,
	.shown_plain_name = UNKNOWN_NAME,
	.kind = FRAME_MARKER,
};

/* All code of one name in modules of one path, or in none, as that of scripts is. */
struct family {
	bool is_split; /* one build has several functions of this name */
	const struct body *likeliest;
};

/* The bodies of a family that have one first line in one build. */
struct origin {
	const struct body *likeliest;
	bool may_be_in_header;
};

/* Places that surely belong to one function. */
struct body {
	struct family *family;
	struct origin *origin;
	const struct frame *frame; /* of the first place */
	const char *name;
	const char *file;
	uint32_t start_line;
	uint32_t distance; /* from `start_line` down to the nearest line in `file` */
	uint32_t place_count;
	bool is_inlined;
	bool is_called_from_file; /* by a line of `file`, as a static function must be */
	bool is_static;		  /* of `file`, beyond doubt */
	bool may_have_namesakes;
	uint64_t address; /* where it starts, if only that can tell it from a namesake */
	struct function *function;
};

struct identifier {
	struct profile *profile;
	struct dictionary families;
	struct dictionary known_bodies;
	struct dictionary origins;
	struct dictionary statics; /* the files that have a static function, by origin and file */
	struct dictionary firsts;  /* the first function that a build has, by family and module */
	struct dictionary functions;
	LIST_OF(struct body *) bodies;
	LIST_OF(struct body *) places; /* the body of each function of each location */
	LIST_OF(struct namesake) namesakes;
};

static void identifier_deinit(struct identifier *identifier)
{
	dictionary_deinit(&identifier->families);
	dictionary_deinit(&identifier->known_bodies);
	dictionary_deinit(&identifier->origins);
	dictionary_deinit(&identifier->statics);
	dictionary_deinit(&identifier->firsts);
	dictionary_deinit(&identifier->functions);
	free(identifier->bodies.items);
	free(identifier->places.items);
	free(identifier->namesakes.items);
}

const char *path_tail(const char *path, unsigned depth)
{
	const char *tail = strchr(path, '\0');

	while (tail > path && (tail[-1] != '/' || --depth > 0))
		tail--;
	return tail;
}

/* The linker allows only one function of such a name. */
static bool has_external_mangled_name(const struct symbol *symbol)
{
	return symbol->linkage_name && !text_has_prefix(symbol->linkage_name, "_ZL") &&
	       !strstr(symbol->linkage_name, "_GLOBAL__N");
}

/* Only a module that was read from its file has addresses that hold in every process. */
static uint64_t start_address(const struct frame *frame, size_t index)
{
	bool is_known = frame->kind == FRAME_NATIVE && (frame->flags & FRAME_HAS_START) &&
			frame->module && frame->module->segment_count > 0;

	return is_known && !frame_function_is_inlined(frame, index) ? frame->function_start : 0;
}

/* Whether the file is compiled by itself, and so can have static functions of its own. */
static bool is_compilation_unit(const char *file)
{
	const char *dot = strrchr(text_basename(file), '.');

	return dot && dot[1] && strchr("cCm", dot[1]); /* as .c, .cc, .cpp and .mm */
}

/* A function that has lines both in a compilation unit and elsewhere has included the rest. */
static bool is_better_file(const struct body *body, const char *file, uint32_t distance)
{
	if (!body->file)
		return true;
	if (is_compilation_unit(file) != is_compilation_unit(body->file) &&
	    MAX(distance, body->distance) <= MAX_FUNCTION_LINES)
		return is_compilation_unit(file);
	return distance < body->distance;
}

static void add_place(struct identifier *identifier, const struct frame *frame, size_t index)
{
	struct symbol symbol = frame_function(frame, index);
	const char *name = profile_text(identifier->profile, symbol.function);
	uint64_t address = start_address(frame, index);
	struct body *body = DICTIONARY_RECORD(
		&identifier->known_bodies, struct body, (uintptr_t)name, (uintptr_t)frame->module,
		(uint64_t)frame->kind << 32 | symbol.start_line, address ?: (uintptr_t)symbol.file);

	if (!body->frame) {
		const char *path = frame->module ? frame->module->path : NULL;

		*body = (struct body){
			.frame = frame,
			.name = name,
			.start_line = symbol.start_line,
			.distance = UINT32_MAX,
			.is_inlined = frame_function_is_inlined(frame, index),
			.may_have_namesakes = !has_external_mangled_name(&symbol),
			.address = symbol.start_line ? 0 : address,
		};
		body->family = DICTIONARY_RECORD(&identifier->families, struct family,
						 (uintptr_t)name, (uintptr_t)path);
		body->origin = DICTIONARY_RECORD(&identifier->origins, struct origin,
						 (uintptr_t)body->family, (uintptr_t)frame->module,
						 symbol.start_line, frame->kind == FRAME_SCRIPT);
		*PUSH(&identifier->bodies) = body;
	}
	uint32_t distance = symbol.line ? symbol.line - symbol.start_line : UINT32_MAX;

	if (symbol.file && is_better_file(body, symbol.file, distance)) {
		body->file = symbol.file;
		body->distance = distance;
		body->address = 0;
	}
	if (index + 1 < frame->symbol_count)
		body->is_called_from_file |= frame->symbols[index + 1].file == symbol.file;
	body->is_inlined &= frame_function_is_inlined(frame, index);
	body->place_count++;
	*PUSH(&identifier->places) = body;
}

static bool begins_in_file(const struct body *body)
{
	return body->file && body->start_line && body->distance <= MAX_FUNCTION_LINES;
}

static uint64_t likelihood(const struct body *body)
{
	return (uint64_t)(body->is_static + begins_in_file(body) + !!body->file) << 32 |
	       body->place_count;
}

static void keep_likelier(const struct body **likeliest, const struct body *body)
{
	if (!*likeliest || likelihood(body) > likelihood(*likeliest))
		*likeliest = body;
}

static union dictionary_value *static_in_file(struct identifier *identifier,
					      const struct body *body)
{
	return DICTIONARY_AT(&identifier->statics, (uintptr_t)body->origin, (uintptr_t)body->file);
}

/*
 * Marks the bodies that are static functions of a C or C++ file. An inlined one counts only if no
 * header has that function, since a header's function gets stray lines from its callers' files.
 */
static void find_statics(struct identifier *identifier)
{
	for (size_t i = 0; i < identifier->bodies.count; i++) {
		const struct body *body = identifier->bodies.items[i];

		body->origin->may_be_in_header |=
			begins_in_file(body) && !is_compilation_unit(body->file);
	}
	for (size_t i = 0; i < identifier->bodies.count; i++) {
		struct body *body = identifier->bodies.items[i];

		body->is_static = begins_in_file(body) && is_compilation_unit(body->file) &&
				  (!body->is_inlined ||
				   (body->is_called_from_file && !body->origin->may_be_in_header));
		static_in_file(identifier, body)->number |= body->is_static;
		keep_likelier(&body->origin->likeliest, body);
		keep_likelier(&body->family->likeliest, body);
	}
}

static void correct_files(struct identifier *identifier)
{
	for (size_t i = 0; i < identifier->bodies.count; i++) {
		struct body *body = identifier->bodies.items[i];

		if (body->frame->kind != FRAME_SCRIPT && !body->address &&
		    !static_in_file(identifier, body)->number)
			body->file = body->origin->likeliest->file;
	}
}

/* The entry that the body shares with all others of its family that begin where it does. */
static union dictionary_value *function_of(struct identifier *identifier, const struct body *body)
{
	return DICTIONARY_AT(&identifier->functions, (uintptr_t)body->family, (uintptr_t)body->file,
			     body->start_line, body->address);
}

/*
 * A family is several functions only if it begins at two places in one build. Two builds prove
 * nothing, since an edit moves a function.
 */
static void split_families(struct identifier *identifier)
{
	for (size_t i = 0; i < identifier->bodies.count; i++) {
		const struct body *body = identifier->bodies.items[i];

		if (body->frame->kind == FRAME_SCRIPT) {
			body->family->is_split = true;
		} else if (body->may_have_namesakes && (body->start_line || body->address)) {
			union dictionary_value *first =
				DICTIONARY_AT(&identifier->firsts, (uintptr_t)body->family,
					      (uintptr_t)body->frame->module, !body->start_line);
			const union dictionary_value *function = function_of(identifier, body);

			if (!first->constant)
				first->constant = function;
			body->family->is_split |= first->constant != function;
		}
	}
}

static struct function *find_function(struct identifier *identifier, const struct body *body)
{
	struct profile *profile = identifier->profile;
	const struct body *model = body->family->is_split ? body : body->family->likeliest;
	union dictionary_value *known = function_of(identifier, model);

	if (known->pointer)
		return known->pointer;

	struct function *function = arena_allocate(&profile->function_arena, 1, sizeof(*function));
	*function = (struct function){
		.index = profile->functions.count,
		.plain_name = body->name,
		.module = body->frame->module,
		.file = model->file,
		.start_line = model->start_line,
		.kind = body->frame->kind,
	};
	*PUSH(&profile->functions) = known->pointer = function;
	*PUSH(&identifier->namesakes) = (struct namesake){ function, body->family, model->address };
	if (!function->module && !strcmp(body->name, UNKNOWN_NAME))
		profile->unknown_function = function;
	return function;
}

void profile_identify_functions(struct profile *profile)
{
	SCOPED(identifier) identifier = { .profile = profile };
	size_t place = 0;

	arena_deinit(&profile->function_arena);
	profile->functions.count = 0;
	profile->unknown_function = &unknown_function;
	for (size_t i = 0; i < profile->locations.count; i++)
		for (size_t j = 0; j < profile->locations.items[i]->function_count; j++)
			add_place(&identifier, profile->locations.items[i]->frame, j);
	find_statics(&identifier);
	correct_files(&identifier);
	split_families(&identifier);
	for (size_t i = 0; i < identifier.bodies.count; i++)
		identifier.bodies.items[i]->function =
			find_function(&identifier, identifier.bodies.items[i]);
	for (size_t i = 0; i < profile->locations.count; i++) {
		struct location *location = (struct location *)profile->locations.items[i];

		for (size_t j = 0; j < location->function_count; j++)
			location->functions[j] = identifier.places.items[place++]->function;
	}
	namesakes_distinguish(profile, identifier.namesakes.items);
}
