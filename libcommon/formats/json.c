#include "formats/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/buffer.h"
#include "formats/text.h"

/* YAJL reads an unfinished token again with each piece, so the pieces must not be small. */
enum { PIECE_SIZE = 1 << 20, MAX_EXACT_DIGITS = 15 };

#define LIMIT_REMEDY "Record a shorter profile; profpipe(7) lists the limits."

struct json_parser {
	yajl_handle handle;
	const struct json_schema *schemas;
	size_t schema_count;
	void *context; /* of the schema that the present member of the root belongs to */
	struct error *error;
	bool has_advanced; /* a token has ended in the latest piece */

	/* What is open. NULL stands for what is being passed over. */
	const struct json_member *open[JSON_MAX_DEPTH];
	size_t depth;
	struct json_member root;
	const struct json_member *next; /* what the next value is for; NULL to pass it over */
};

static const struct json_member *find_member(const struct json_member *members, struct cursor key)
{
	for (; cursor_left(&key) && members->type; members++)
		if (*key.next == (uint8_t)*members->key && text_is(key, members->key))
			return members;
	return NULL;
}

static int on_key(void *context, const unsigned char *bytes, size_t size)
{
	struct json_parser *parser = context;
	const struct json_member *object = parser->open[parser->depth - 1];

	parser->next = NULL;
	if (object && object->members)
		parser->next = find_member(object->members, cursor_over(bytes, size));
	for (size_t i = 0; parser->depth == 1 && !parser->next && i < parser->schema_count; i++) {
		parser->next = find_member(parser->schemas[i].members, cursor_over(bytes, size));
		parser->context = parser->schemas[i].context;
	}
	return true;
}

static struct error *refuse_type(const struct json_parser *parser)
{
	static const char *const names[] = { [JSON_NUMBER] = "a number",
					     [JSON_TEXT] = "a string",
					     [JSON_OBJECT] = "an object",
					     [JSON_ARRAY] = "an array" };
	const char *key = parser->next->key;

	for (size_t i = parser->depth; !key && i--;)
		key = parser->open[i]->key;
	return error_create("%s\"%s\" is not %s", parser->next->key ? "" : "an element of ",
			    key ? key : "", names[parser->next->type]);
}

/* The member that takes a value of this type; NULL if it is passed over, or is an error. */
static inline const struct json_member *admit(struct json_parser *parser, enum json_type type)
{
	const struct json_member *member = parser->next;

	parser->has_advanced = true;
	if (!member || member->type == type)
		return member;
	if (!member->is_loose)
		parser->error = refuse_type(parser);
	return NULL;
}

static struct error *parse_number(const char *text, size_t size, double *number)
{
	uint64_t whole = 0;
	size_t count = 0;

	/* Nearly all are small and whole, and strtod() would be most of the cost of reading. */
	for (; count < size && text[count] >= '0' && text[count] <= '9'; count++)
		whole = 10 * whole + (uint64_t)(text[count] - '0');
	*number = (double)whole;
	if (count == size && size <= MAX_EXACT_DIGITS)
		return NULL;
	AUTO_FREE char *copy = memory_allocate(size + 1, 1);

	*number = strtod(memcpy(copy, text, size), NULL);
	return isfinite(*number) ? NULL : error_create("a number is too large");
}

static int on_number(void *context, const char *text, size_t size)
{
	struct json_parser *parser = context;
	const struct json_member *member = admit(parser, JSON_NUMBER);
	struct json_value value;

	if (!member || (parser->error = parse_number(text, size, &value.number)))
		return !parser->error;
	if (member->take)
		parser->error = member->take(parser->context, &value);
	else
		memcpy((char *)parser->context + member->offset, &value.number, sizeof(double));
	return !parser->error;
}

static int on_text(void *context, const unsigned char *bytes, size_t size)
{
	struct json_parser *parser = context;
	const struct json_member *member = admit(parser, JSON_TEXT);

	if (member && member->take) {
		parser->error = member->take(
			parser->context, &(struct json_value){ .text = cursor_over(bytes, size) });
	} else if (member) {
		struct buffer *text = (void *)((char *)parser->context + member->offset);

		text->size = 0;
		buffer_add(text, bytes, size);
	}
	return !parser->error;
}

static int on_boolean(void *context, int value UNUSED)
{
	struct json_parser *parser = context;

	admit(parser, JSON_OTHER);
	return !parser->error;
}

static int on_null(void *context)
{
	struct json_parser *parser = context;

	if (parser->next && parser->next->key)
		parser->next = NULL;
	return on_boolean(context, 0);
}

static void expect_element(struct json_parser *parser)
{
	const struct json_member *outer = parser->depth ? parser->open[parser->depth - 1] : NULL;

	parser->next = outer && outer->type == JSON_ARRAY ? outer->members : NULL;
}

static void open_root(struct json_parser *parser, enum json_type type)
{
	parser->root = (struct json_member){ .type = type };
	parser->next = &parser->root;
	for (size_t i = 0; type == JSON_ARRAY && i < parser->schema_count; i++) {
		if (parser->schemas[i].elements) {
			parser->root.members = parser->schemas[i].elements;
			parser->context = parser->schemas[i].context;
		}
	}
}

static int open_value(struct json_parser *parser, enum json_type type)
{
	if (parser->depth == JSON_MAX_DEPTH) {
		parser->error = error_advise(
			error_create("it is nested past the limit of %d levels", JSON_MAX_DEPTH),
			"Check that the file is a profile.");
		return false;
	}
	if (parser->depth == 0)
		open_root(parser, type);
	const struct json_member *member = admit(parser, type);

	parser->open[parser->depth++] = member;
	expect_element(parser);
	return !parser->error;
}

static int on_object(void *context)
{
	return open_value(context, JSON_OBJECT);
}

static int on_array(void *context)
{
	return open_value(context, JSON_ARRAY);
}

static int on_end(void *context)
{
	struct json_parser *parser = context;
	const struct json_member *member = parser->open[--parser->depth];

	if (member && member->take)
		parser->error = member->take(parser->context, NULL);
	expect_element(parser);
	return !parser->error;
}

static void json_parser_destroy(struct json_parser *parser)
{
	if (parser->handle)
		yajl_free(parser->handle);
	error_destroy(parser->error);
	free(parser);
}
DEFINE_AUTO(json_parser);

static struct error *explain_failure(struct json_parser *parser, uint64_t offset)
{
	struct error *error = TAKE(parser->error);

	if (!error) {
		unsigned char *text = yajl_get_error(parser->handle, false, NULL, 0);
		struct cursor cause = text_over((const char *)text);

		text_take_until(&cause, ':'); /* "parse error" or "lexical error" */
		text_trim(&cause);
		text_take_suffix(&cause, ".");
		error = error_create("bad JSON: %.*s", (int)cursor_left(&cause), cause.next);
		yajl_free_error(parser->handle, text);
	}
	if (!error->remedy)
		error = error_advise(error,
				     "Give it each profile as a file of its own, as it was saved.");
	return error_wrap(error, "near offset %" PRIu64,
			  offset + yajl_get_bytes_consumed(parser->handle));
}

static struct error *check_limits(const struct json_parser *parser, size_t token_size)
{
	size_t kept = 0;

	for (size_t i = 0; i < parser->schema_count; i++)
		kept += parser->schemas[i].kept_size(parser->schemas[i].context);
	if (kept > JSON_MAX_KEPT_SIZE)
		return error_advise(error_create("its stacks and samples pass the limit of %d MiB",
						 JSON_MAX_KEPT_SIZE >> 20),
				    LIMIT_REMEDY);
	if (token_size > JSON_MAX_TOKEN_SIZE)
		return error_advise(error_create("a value passes the limit of %d MiB",
						 JSON_MAX_TOKEN_SIZE >> 20),
				    "Check that the file is a profile.");
	return NULL;
}

static struct error *parse_pieces(struct json_parser *parser, struct source *source)
{
	for (size_t token_size = 0;;) {
		struct cursor window;

		TRY(source_peek(source, PIECE_SIZE, &window));
		if (text_is_empty(window))
			return NULL;
		size_t size = MIN(cursor_left(&window), PIECE_SIZE);

		parser->has_advanced = false;
		if (yajl_parse(parser->handle, window.next, size) != yajl_status_ok)
			return explain_failure(parser, source_offset(source));
		source_consume(source, size);
		token_size = parser->has_advanced ? 0 : token_size + size;
		TRY(check_limits(parser, token_size));
	}
}

struct error *json_read(struct source *source, const struct json_schema *schemas, size_t count)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_text,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	AUTO(json_parser) parser = memory_allocate(1, sizeof(*parser));
	struct cursor start;

	parser->schemas = schemas;
	parser->schema_count = count;
	parser->handle = yajl_alloc(&callbacks, NULL, parser);
	if (!parser->handle)
		memory_exhausted();
	yajl_config(parser->handle, yajl_dont_validate_strings, true); /* names are bytes to us */
	TRY(source_peek(source, strlen(BYTE_ORDER_MARK), &start));
	if (text_begins(start, BYTE_ORDER_MARK))
		source_consume(source, strlen(BYTE_ORDER_MARK));
	TRY(parse_pieces(parser, source));
	if (parser->depth || yajl_complete_parse(parser->handle) != yajl_status_ok)
		return error_advise(error_create("it is cut: the JSON ends at offset %" PRIu64
						 ", before it is whole",
						 source_offset(source)),
				    "Save or copy it again.");
	return NULL;
}

bool json_recognize(struct cursor text)
{
	text_take_prefix(&text, BYTE_ORDER_MARK);
	text_trim(&text);
	if (text_take_prefix(&text, "["))
		text_trim(&text);
	if (!text_take_prefix(&text, "{"))
		return false;
	text_trim(&text);
	return text_begins(text, "\"");
}
