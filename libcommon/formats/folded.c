/* Folded stacks: "root;caller;leaf 12". A thread's name looks like a frame, and stays one. */
#include <math.h>
#include <stdlib.h>

#include "formats/importer.h"

#define LINE_REMEDY "Each line must be like 'main;parse 12', or begin with #."

struct folded_reader {
	struct importer importer;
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

static struct error *read_sample(struct importer *importer, bool *found)
{
	struct folded_reader *reader = CONTAINER_OF(importer, struct folded_reader, importer);
	struct cursor line;

	for (;;) {
		TRY(line_reader_next(&importer->lines, &line));
		if (text_is_empty(line))
			break;
		TRY(parse_line(reader, line, found));
		if (*found)
			return NULL;
	}
	if (reader->rounded)
		importer_notice(importer, "counts with fractions were rounded, keeping their sum");
	if (reader->stacks > 1 && reader->stacks_ending_in_numbers == reader->stacks)
		importer_notice(
			importer,
			"each line ends in two numbers; the first is taken as part of a name");
	return NULL;
}

static struct error *begin(struct importer *importer)
{
	importer->header.backend = BACKEND_FOLDED;
	importer->header.period = 1;
	return NULL;
}

const struct import_format folded_format = { sizeof(struct folded_reader), begin, read_sample,
					     NULL };
