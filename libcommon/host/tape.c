#include "host/tape.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/dictionary.h"
#include "base/output.h"
#include "base/source.h"

#define SEPARATOR " = "

struct answer {
	int64_t number;
	struct buffer bytes;
};

/* To one question, from the latest step that has any. */
struct answers {
	struct answer *items;
	size_t count;
	size_t capacity;
	size_t next;
	uint64_t step;
};

struct tape {
	struct error *error;
	struct buffer question;

	struct output *output;
	pthread_mutex_t step_lock;

	struct source *input;
	struct dictionary questions; /* to their places in the next */
	LIST_OF(struct answers) answers;
	struct buffer line;
	char *step_name;
	char *next_step_name; /* NULL at the end */
	uint64_t step;
	uint64_t line_number;
};

static void add_escaped(struct buffer *text, const struct buffer *bytes)
{
	for (size_t i = 0; i < bytes->size; i++) {
		uint8_t byte = bytes->bytes[i];

		if (byte == '\n') {
			buffer_add_text(text, "\\n");
		} else if (byte < ' ' || byte > '~' || byte == '\\' || byte == '"' || byte == '=') {
			buffer_add(text, "\\x", 2);
			buffer_add_digits(text, byte, 16, 2);
		} else {
			buffer_add_byte(text, byte);
		}
	}
}

/* Returns where the text ends, which is at a quote or at its terminator. */
static const char *add_unescaped(struct buffer *bytes, const char *text)
{
	for (; *text && *text != '"'; text++) {
		if (text[0] == '\\' && text[1] == 'x' && text[2] && text[3]) {
			buffer_add_byte(
				bytes, (uint8_t)strtoul((char[]){ text[2], text[3], 0 }, NULL, 16));
			text += 3;
		} else if (text[0] == '\\' && text[1] == 'n') {
			buffer_add_byte(bytes, '\n');
			text++;
		} else {
			buffer_add_byte(bytes, (uint8_t)*text);
		}
	}
	return text;
}

static void clear_answers(struct answers *answers)
{
	while (answers->count)
		buffer_deinit(&answers->items[--answers->count].bytes);
	answers->next = 0;
}

/* Those to the tape's present `question`. */
static struct answers *find_answers(struct tape *tape)
{
	size_t index = dictionary_index(&tape->questions, buffer_text(&tape->question),
					tape->question.size);

	if (index == tape->answers.count)
		*PUSH(&tape->answers) = (struct answers){ 0 };
	return &tape->answers.items[index];
}

static struct error *add_answer(struct tape *tape, const char *question, const char *text)
{
	tape->question.size = 0;
	add_unescaped(&tape->question, question);

	struct answers *answers = find_answers(tape);
	char *rest = NULL;

	if (answers->step != tape->step)
		clear_answers(answers);
	answers->step = tape->step;

	struct answer *answer = PUSH(answers);

	*answer = (struct answer){ .number = strtoll(text, &rest, 0) };
	if (rest != text && (!*rest || (text_has_prefix(rest, " \"") &&
					!strcmp(add_unescaped(&answer->bytes, rest + 2), "\""))))
		return NULL;
	return error_create("%s, line %" PRIu64 ": an answer is a number, and bytes in quotes",
			    source_name(tape->input), tape->line_number);
}

/* Sets `has_line` to false at the end of the file. */
static struct error *read_line(struct tape *tape, bool *has_line)
{
	const uint8_t *end = NULL;
	struct cursor window;

	tape->line.size = 0;
	tape->line_number++;
	do {
		TRY(source_peek(tape->input, 1, &window));
		end = memchr(window.next, '\n', cursor_left(&window));

		size_t size = end ? (size_t)(end - window.next) : cursor_left(&window);

		buffer_add(&tape->line, window.next, size);
		source_consume(tape->input, size + (end != NULL));
	} while (!end && cursor_left(&window));
	*has_line = end || tape->line.size;
	return NULL;
}

/* Takes in the answers up to the line that begins the next step. */
static struct error *read_answers(struct tape *tape)
{
	for (bool has_line = false;;) {
		TRY(read_line(tape, &has_line));

		char *line = buffer_text(&tape->line);
		char *separator = strstr(line, SEPARATOR);

		if (!has_line)
			return NULL;
		if (!*line || *line == '#')
			continue;
		if (!separator) {
			tape->next_step_name = text_copy(line);
			return NULL;
		}
		*separator = '\0';
		TRY(add_answer(tape, line, separator + strlen(SEPARATOR)));
	}
}

struct error *tape_create(const char *path, struct tape **result)
{
	AUTO(tape) tape = memory_allocate(1, sizeof(*tape));

	pthread_mutex_init(&tape->step_lock, NULL);
	TRY(output_open(path, OUTPUT_PRIVATE | OUTPUT_IN_PLACE, &tape->output));
	*result = TAKE(tape);
	return NULL;
}

struct error *tape_open(const char *path, struct tape **result)
{
	AUTO(tape) tape = memory_allocate(1, sizeof(*tape));

	TRY(source_open(path, &tape->input));
	TRY(source_begin_piece(tape->input));
	TRY(read_answers(tape));
	*result = TAKE(tape);
	return NULL;
}

struct error *tape_finish(struct tape *tape)
{
	if (!tape)
		return NULL;
	return tape->error || !tape->output ? TAKE(tape->error) : output_commit(tape->output);
}

void tape_destroy(struct tape *tape)
{
	if (!tape)
		return;
	for (size_t i = 0; i < tape->answers.count; i++) {
		clear_answers(&tape->answers.items[i]);
		free(tape->answers.items[i].items);
	}
	free(tape->answers.items);
	free(tape->step_name);
	free(tape->next_step_name);
	dictionary_deinit(&tape->questions);
	buffer_deinit(&tape->question);
	buffer_deinit(&tape->line);
	source_destroy(tape->input);
	output_destroy(tape->output);
	error_destroy(tape->error);
	free(tape);
}

bool tape_is_playing(const struct tape *tape)
{
	return tape && tape->input;
}

static void write_answer(struct tape *tape, int64_t number, const struct buffer *bytes)
{
	struct buffer *text = &tape->output->buffer;

	if (tape->error)
		return;
	add_escaped(text, &tape->question);
	buffer_printf(text, SEPARATOR "%" PRId64, number);
	if (bytes && bytes->size) {
		buffer_add_text(text, " \"");
		add_escaped(text, bytes);
		buffer_add_byte(text, '"');
	}
	buffer_add_byte(text, '\n');
	tape->error = output_drain(tape->output);
}

static int64_t play_answer(struct tape *tape, int64_t fallback, struct buffer *bytes)
{
	struct answers *answers = find_answers(tape);

	if (!answers->count)
		return fallback;

	size_t last = answers->count - 1;
	const struct answer *answer =
		&answers->items[answers->step == tape->step ? MIN(answers->next, last) : last];

	answers->next++;
	if (bytes) {
		bytes->size = 0;
		buffer_add(bytes, answer->bytes.bytes, answer->bytes.size);
	}
	return answer->number;
}

int64_t tape_exchange(struct tape *tape, int64_t number, struct buffer *bytes, const char *question,
		      ...)
{
	if (!tape)
		return number;

	int code = errno;
	va_list arguments;

	tape->question.size = 0;
	va_start(arguments, question);
	buffer_vprintf(&tape->question, question, arguments);
	va_end(arguments);
	if (tape->input)
		number = play_answer(tape, number, bytes);
	else
		write_answer(tape, number, bytes);
	errno = code;
	return number;
}

void tape_begin_step(struct tape *tape, const char *name)
{
	if (!tape || !tape->output)
		return;
	pthread_mutex_lock(&tape->step_lock);
	buffer_printf(&tape->output->buffer, "%s\n", name);
}

void tape_end_step(struct tape *tape)
{
	if (tape && tape->output)
		pthread_mutex_unlock(&tape->step_lock);
}

const char *tape_play_step(struct tape *tape)
{
	free(tape->step_name);
	tape->step_name = TAKE(tape->next_step_name);
	tape->step++;
	if (tape->step_name)
		tape->error = read_answers(tape);
	return tape->step_name;
}
