#include "addresses.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/source.h"
#include "elf/ranges.h"

enum { MAX_LINE_SIZE = 4096, MAX_BATCH = 1 << 14 };

struct address_session {
	const struct address_job *job;
	const struct elf_file *elf;
	struct range_map asked; /* from each address to its place in the order of asking */
	const struct inputs *operands;
	bool has_warned;
};

static void address_session_deinit(struct address_session *session)
{
	range_map_deinit(&session->asked);
}

static void print_place(struct buffer *text, const struct source_place *place)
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

static void print_location(const struct address_session *session, uint64_t address,
			   const struct source_location *location)
{
	struct buffer *text = &session->job->output->buffer;

	buffer_add_text(text, "0x");
	buffer_add_digits(text, address, 16, (size_t)2 * session->elf->word_size);
	buffer_add_byte(text, '\n');
	if (!location->count)
		buffer_add_text(text, "??\n??:0\n");
	for (size_t i = 0; i < location->count; i++)
		if (session->job->keeps_inlined || i == location->count - 1)
			print_place(text, &location->places[i]);
}

static struct error *answer_all(struct address_session *session)
{
	const struct elf_file *elf = session->elf;
	size_t count = session->asked.count;
	AUTO_FREE uint64_t *addresses = memory_allocate(count, sizeof(*addresses));
	AUTO_FREE size_t *ranks = memory_allocate(count, sizeof(*ranks));
	const struct lookup_request request = {
		.binary = { elf->name, elf->build_id, elf->build_id_size, elf->size, elf->time },
		.addresses = addresses,
		.count = count,
		.naming = NAMES_OF_ADDR2LINE,
	};
	SCOPED(lookup_reply) reply = { 0 };

	range_map_sort(&session->asked);
	for (size_t i = 0; i < count; i++) {
		addresses[i] = session->asked.items[i].start;
		ranks[session->asked.items[i].value] = i;
	}
	session->asked.count = 0;
	if (count)
		symbolizer_look_up(session->job->symbolizer, &request, &reply, 1);
	if (reply.problem && !session->has_warned)
		session->operands->notice("warning: %s", reply.problem);
	session->has_warned |= reply.problem != NULL;
	for (size_t i = 0; i < count; i++) {
		print_location(session, addresses[ranks[i]], &reply.locations[ranks[i]]);
		TRY(output_drain(session->job->output));
	}
	return output_flush(session->job->output);
}

/* What is no number counts as 0: callers of addr2line send such a line to find an answer's end. */
static struct error *ask(struct address_session *session, const char *text)
{
	struct range range = { .start = strtoull(text, NULL, 16), .value = session->asked.count };

	*PUSH(&session->asked) = range;
	return session->asked.count < MAX_BATCH ? NULL : answer_all(session);
}

/* Asks about the whole lines in `window`, and leaves it at what follows them. */
static struct error *ask_lines(struct address_session *session, struct cursor *window, bool is_last)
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
		TRY(ask(session, line));
	}
	return NULL;
}

static struct error *answer_standard_input(struct address_session *session)
{
	AUTO(source) source = NULL;
	struct cursor window = { 0 };

	TRY(source_open("-", &source));
	for (bool is_last = false; !is_last;) {
		size_t wanted = cursor_left(&window) + 1;

		TRY(error_wrap(source_peek(source, wanted, &window), "standard input"));
		size_t size = cursor_left(&window);

		is_last = size < wanted;
		TRY(ask_lines(session, &window, is_last));
		source_consume(source, size - cursor_left(&window));
		TRY(answer_all(session));
	}
	return NULL;
}

struct error *symbolize_addresses(const struct address_job *job, const struct inputs *operands)
{
	AUTO(elf_file) elf = NULL;

	TRY(elf_file_open(job->path, &elf));
	SCOPED(address_session) session = { .job = job, .elf = elf, .operands = operands };

	if (!operands->count)
		return answer_standard_input(&session);
	for (size_t i = 0; i < operands->count; i++)
		TRY(ask(&session, operands->paths[i]));
	return answer_all(&session);
}
