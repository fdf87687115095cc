/* Folded stacks: "root;caller;leaf 12". A thread's name looks like a frame, and stays one. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "formats/importer.h"
#include "formats/text.h"

#define LINE_REMEDY "Each line must be like 'main;parse 12', or begin with #."

struct folded_reader {
	struct importer importer;
	struct line_reader lines;
	double carry; /* what rounding has left out so far */
	bool rounded;
	uint64_t stacks;
	uint64_t stacks_ending_in_numbers;
};

static struct error *parse_fraction(struct folded_reader *reader, struct cursor word,
				    uint64_t *count)
{
	AUTO_FREE char *text = text_format("%.*s", (int)cursor_left(&word), word.next);
	char *end;
	double value = strtod(text, &end);

	if (*end || !text_consists_of(word, "0123456789.eE+-"))
		return error_advise(error_create("it does not end in a count"), LINE_REMEDY);
	if (value < 0 || value >= 0x1p63)
		return error_advise(error_create("its count is negative or too large"),
				    "Counts must be from 0 to 2^64 - 1.");
	double whole = floor(value + reader->carry + 0.5);
	reader->rounded |= value != floor(value);
	reader->carry += value - whole;
	*count = whole > 0 ? (uint64_t)whole : 0;
	return NULL;
}

static struct error *make_frame(struct importer *importer, struct cursor name,
				const struct frame **frame)
{
	struct symbol symbol = { 0 };
	struct frame draft = { .symbols = &symbol, .symbol_count = 1 };

	TRY(text_check(name));
	if (text_take_suffix(&name, "_[k]"))
		draft.kind = FRAME_KERNEL;
	else if (text_take_suffix(&name, "_[j]"))
		draft.kind = FRAME_JIT;
	else if (text_take_suffix(&name, "_[i]"))
		draft.flags = FRAME_INLINED;
	TRY(importer_keep_text(importer, name, &symbol.function));
	if (draft.kind == FRAME_NATIVE && symbol.function && is_marker_name(symbol.function))
		draft.kind = FRAME_MARKER;
	*frame = catalog_frame(&importer->catalog, &draft);
	return NULL;
}

static struct error *parse_stack(struct importer *importer, struct cursor stack)
{
	while (!text_is_empty(stack)) {
		struct cursor name = text_take_until(&stack, ';');
		union dictionary_value *known =
			dictionary_at(&importer->cache, name.next, cursor_left(&name));
		const struct frame *frame = known->constant;

		if (!frame)
			TRY(make_frame(importer, name, &frame));
		known->constant = frame;
		TRY(importer_add_frame(importer, frame));
	}
	return NULL;
}

static bool ends_in_number(struct cursor stack)
{
	return text_consists_of(text_take_last_word(&stack), "0123456789.") &&
	       !text_is_empty(stack);
}

static struct error *parse_line(struct folded_reader *reader, struct cursor line, bool *found)
{
	struct sample *sample = &reader->importer.sample;
	bool indented = text_begins(line, " "); /* " 12" is how other tools write an empty stack */

	text_trim(&line);
	if (text_begins(line, "#"))
		return text_check(line);
	struct cursor count = text_take_last_word(&line);
	if (!text_to_decimal(count, &sample->count))
		TRY(parse_fraction(reader, count, &sample->count));
	if (text_is_empty(line) && !indented)
		return error_advise(error_create("it has a count but no stack"), LINE_REMEDY);
	if (sample->count == 0 && text_is(line, MARKER_PARTIAL)) {
		reader->importer.partial = true;
		return NULL;
	}
	sample->weight = sample->count;
	reader->stacks++;
	reader->stacks_ending_in_numbers += ends_in_number(line);
	*found = true;
	return parse_stack(&reader->importer, line);
}

static struct error *find_sample(struct folded_reader *reader, bool *found)
{
	struct cursor line;

	while (!*found) {
		TRY(line_reader_next(&reader->lines, &line));
		if (text_is_empty(line))
			break;
		TRY(parse_line(reader, line, found));
	}
	return NULL;
}

static struct error *read_sample(struct importer *importer, bool *found)
{
	struct folded_reader *reader = CONTAINER_OF(importer, struct folded_reader, importer);
	struct error *error = find_sample(reader, found);

	if (error || *found)
		return error_wrap(error, "line %" PRIu64, reader->lines.number);
	if (reader->rounded)
		importer_notice(importer, "counts with fractions were rounded, keeping their sum");
	if (reader->stacks > 1 && reader->stacks_ending_in_numbers == reader->stacks)
		importer_notice(
			importer,
			"each line ends in two numbers; the first is taken as part of a name");
	return NULL;
}

struct reader *folded_reader_create(const struct import_request *request)
{
	static const struct import_format format = { sizeof(struct folded_reader), read_sample,
						     NULL };
	struct reader *base = importer_create(&format, request);
	struct folded_reader *reader = CONTAINER_OF(base, struct folded_reader, importer.reader);

	reader->lines.source = request->source;
	reader->importer.header.backend = BACKEND_FOLDED;
	reader->importer.header.period = 1;
	return base;
}
