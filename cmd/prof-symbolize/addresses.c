#include "addresses.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/source.h"
#include "elf/ranges.h"

enum { MAX_LINE_SIZE = 4096, MAX_BATCH = 1 << 14 };

struct dialogue {
	const struct address_job *job;
	const struct elf_file *elf;
	struct range_map asked; /* from each address to its place in the order of asking */
	const struct inputs *operands;
	bool has_warned;
};

static void dialogue_deinit(struct dialogue *dialogue)
{
	range_map_deinit(&dialogue->asked);
}

static void print_place(struct buffer *text, const struct place *place)
{
	escape_printable(text, place->function ? place->function : "??");
	buffer_add_byte(text, '\n');
	escape_printable(text, place->file ? place->file : "??");
	if (!place->line) {
		buffer_add_text(text, ":?\n");
		return;
	}
	buffer_add_byte(text, ':');
	buffer_add_digits(text, place->line, 10, 1);
	if (place->discriminator)
		buffer_printf(text, " (discriminator %" PRIu32 ")", place->discriminator);
	buffer_add_byte(text, '\n');
}

static void print_location(const struct dialogue *dialogue, uint64_t address,
			   const struct location *location)
{
	struct buffer *text = &dialogue->job->output->buffer;

	buffer_add_text(text, "0x");
	buffer_add_digits(text, address, 16, (size_t)2 * dialogue->elf->word_size);
	buffer_add_byte(text, '\n');
	if (!location->count)
		buffer_add_text(text, "??\n??:0\n");
	for (size_t i = 0; i < location->count; i++)
		if (dialogue->job->keeps_inlined || i == location->count - 1)
			print_place(text, &location->places[i]);
}

static struct error *answer_all(struct dialogue *dialogue)
{
	const struct elf_file *elf = dialogue->elf;
	size_t count = dialogue->asked.count;
	AUTO_FREE uint64_t *addresses = memory_allocate(count, sizeof(*addresses));
	AUTO_FREE size_t *ranks = memory_allocate(count, sizeof(*ranks));
	const struct question question = {
		.binary = { elf->name, elf->build_id, elf->build_id_size, elf->size, elf->time },
		.addresses = addresses,
		.count = count,
	};
	SCOPED(answer) answer = { 0 };

	range_map_sort(&dialogue->asked);
	for (size_t i = 0; i < count; i++) {
		addresses[i] = dialogue->asked.items[i].start;
		ranks[dialogue->asked.items[i].value] = i;
	}
	dialogue->asked.count = 0;
	if (count)
		symbolizer_ask(dialogue->job->symbolizer, &question, &answer);
	if (answer.problem && !dialogue->has_warned)
		dialogue->operands->notice("warning: %s", answer.problem);
	dialogue->has_warned |= answer.problem != NULL;
	for (size_t i = 0; i < count; i++) {
		print_location(dialogue, addresses[ranks[i]], &answer.locations[ranks[i]]);
		TRY(output_drain(dialogue->job->output));
	}
	return output_flush(dialogue->job->output);
}

/* What is no number counts as 0: callers of addr2line send such a line to find an answer's end. */
static struct error *ask(struct dialogue *dialogue, const char *text)
{
	struct range range = { .start = strtoull(text, NULL, 16), .value = dialogue->asked.count };

	*PUSH(&dialogue->asked) = range;
	return dialogue->asked.count < MAX_BATCH ? NULL : answer_all(dialogue);
}

/* Asks about the whole lines in `window`, and leaves it at what follows them. */
static struct error *ask_lines(struct dialogue *dialogue, struct cursor *window, bool is_last)
{
	while (cursor_left(window)) {
		const uint8_t *end = memchr(window->next, '\n', cursor_left(window));
		size_t size = end ? (size_t)(end + 1 - window->next) : cursor_left(window);
		char line[MAX_LINE_SIZE + 1];

		if (size > MAX_LINE_SIZE)
			return error_advise(error_create("standard input: a line is over %d bytes",
							 MAX_LINE_SIZE),
					    "With --exe, give one hexadecimal address a line.");
		if (!end && !is_last)
			break;
		cursor_copy(window, size, line);
		line[size] = '\0';
		TRY(ask(dialogue, line));
	}
	return NULL;
}

static struct error *converse(struct dialogue *dialogue)
{
	AUTO(source) source = NULL;
	struct cursor window = { 0 };

	TRY(source_open("-", &source));
	for (bool is_last = false; !is_last;) {
		size_t wanted = cursor_left(&window) + 1;

		TRY(error_wrap(source_peek(source, wanted, &window), "standard input"));
		size_t size = cursor_left(&window);

		is_last = size < wanted;
		TRY(ask_lines(dialogue, &window, is_last));
		source_consume(source, size - cursor_left(&window));
		TRY(answer_all(dialogue));
	}
	return NULL;
}

struct error *symbolize_addresses(const struct address_job *job, const struct inputs *operands)
{
	AUTO(elf_file) elf = NULL;

	TRY(elf_file_open(job->path, &elf));
	SCOPED(dialogue) dialogue = { .job = job, .elf = elf, .operands = operands };

	if (!operands->count)
		return converse(&dialogue);
	for (size_t i = 0; i < operands->count; i++)
		TRY(ask(&dialogue, operands->paths[i]));
	return answer_all(&dialogue);
}
