#include "symbolize.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cli.h"
#include "base/installation.h"
#include "formats/input.h"

#define SYMBOLIZER "prof-symbolize"
#define LEAD SYMBOLIZER ": "

/* The recorder itself names the frames of other modules, since nothing could do so later. */
static bool is_in_binary(const struct frame *frame)
{
	return frame->kind == FRAME_NATIVE && (frame->flags & FRAME_HAS_ADDRESS) && frame->module &&
	       frame->module->path[0] != '[' && !(frame->module->flags & MODULE_UNREACHABLE);
}

static struct error *look_for_names(struct reader *reader, struct table *segments, bool *needs)
{
	struct event event;

	*needs = false;
	do {
		TRY(reader_next(reader, &event));
		if (event.type == EVENT_BEGIN)
			table_put_number(segments, (uint64_t)event.header->clock_origin, 1);
		for (size_t i = 0; event.type == EVENT_SAMPLE && i < event.sample.depth; i++) {
			if (!is_in_binary(event.sample.frames[i]))
				continue;
			*needs = event.sample.frames[i]->symbol_count == 0;
			if (!*needs)
				return NULL;
		}
	} while (event.type != EVENT_DONE);
	return NULL;
}

struct error *input_needs_symbols(const struct inputs *input, struct table *segments, bool *needs)
{
	struct inputs silent = { input->paths, 1, .format = input->format, .event = input->event };
	AUTO(reader) reader = input_open(&silent, NULL);
	struct error *error = look_for_names(reader, segments, needs);

	if (!*needs)
		table_deinit(segments);
	error_destroy(silent.partial);
	return error;
}

struct symbolized_input {
	struct reader reader;
	pid_t pid;	/* 0 once it has been waited for */
	FILE *messages; /* its standard error, a file in memory */
	int pipe;	/* its standard output */
	char *pipe_path;
	struct inputs inputs;
	struct reader *stream;
	struct dictionary *warned;
};

/* Replaces `*text` with prof-symbolize's next message, without its name or a remedy. */
static bool next_message(FILE *messages, char **text)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, messages) > 0) {
		if (line[0] == ' ')
			continue;
		line[strcspn(line, "\n")] = '\0';
		free(*text);
		*text = text_copy(line + (text_has_prefix(line, LEAD) ? strlen(LEAD) : 0));
		return true;
	}
	return false;
}

/* An error comes after any notices. */
static struct error *last_message(FILE *messages)
{
	AUTO_FREE char *text = text_copy(SYMBOLIZER " failed");

	for (rewind(messages); next_message(messages, &text);)
		continue;
	return error_create("%s", text);
}

/* Its other messages are statistics, or say that the input is partial, which we do ourselves. */
static void repeat_module_warnings(FILE *messages, struct dictionary *warned)
{
	AUTO_FREE char *text = NULL;

	for (rewind(messages); next_message(messages, &text);)
		if (fnmatch("warning: * lacks *: *", text, 0) == 0 &&
		    dictionary_at_text(warned, text)->number++ == 0)
			cli_notice("%s", text);
}

static struct error *await_symbolizer(struct symbolized_input *input)
{
	int status = 0;

	while (waitpid(input->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	input->pid = 0;
	if (WIFEXITED(status) &&
	    (WEXITSTATUS(status) == EXIT_DONE || WEXITSTATUS(status) == EXIT_PARTIAL)) {
		repeat_module_warnings(input->messages, input->warned);
		return NULL;
	}
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_TROUBLE)
		return last_message(input->messages);

	struct error *error =
		WIFEXITED(status) ?
			error_wrap(last_message(input->messages), SYMBOLIZER) :
			error_create(SYMBOLIZER " was killed: %s", strsignal(WTERMSIG(status)));
	error->code = SYMBOLIZER_FAILED;
	return error;
}

static struct error *next_event(struct reader *reader, struct event *event)
{
	struct symbolized_input *input = CONTAINER_OF(reader, struct symbolized_input, reader);
	struct error *error = reader_next(input->stream, event);

	if (!error && event->type != EVENT_DONE)
		return NULL;
	/* With the pipe closed it cannot block. Its reason for stopping says more than ours. */
	reader_destroy(TAKE(input->stream));
	close(input->pipe);
	input->pipe = -1;
	return error_first(await_symbolizer(input), error);
}

static void destroy(struct reader *reader)
{
	struct symbolized_input *input = CONTAINER_OF(reader, struct symbolized_input, reader);

	if (input->pid) {
		kill(input->pid, SIGKILL);
		error_destroy(await_symbolizer(input));
	}
	reader_destroy(input->stream);
	error_destroy(input->inputs.partial);
	descriptor_close(&input->pipe);
	if (input->messages)
		fclose(input->messages);
	free(input->pipe_path);
	free(input);
}

static struct error *spawn_symbolizer(const struct inputs *input, int output, int messages,
				      pid_t *pid)
{
	static const char *const formats[] = {
		"auto", "stream", "folded", "perf", "pprof", "json"
	};
	_Static_assert(COUNT_OF(formats) == FROM_JSON + 1, "each format has its word");
	const int standard[] = { STDIN_FILENO, output, messages };
	/* Without --verbose it warns of a few modules only, in words that vary with the input. */
	const char *arguments[9] = { SYMBOLIZER, "--verbose", "--from", formats[input->format] };
	size_t count = 4;

	if (input->event) {
		arguments[count++] = "--event";
		arguments[count++] = input->event;
	}
	arguments[count++] = "--";
	arguments[count] = input->count ? input->paths[0] : NULL;

	struct error *error = installed_command_start(arguments, standard, pid);
	if (error)
		error->code = SYMBOLIZER_FAILED;
	return error_advise(error, "Install it, or give --no-symbolize.");
}

struct error *symbolized_input_open(const struct inputs *input, struct dictionary *warned,
				    struct reader **result)
{
	struct symbolized_input *self = memory_allocate(1, sizeof(*self));
	AUTO(reader) reader = &self->reader;
	int ends[2];

	*self = (struct symbolized_input){ { next_event, destroy }, .pipe = -1, .warned = warned };
	int messages = memfd_create("messages", MFD_CLOEXEC);
	self->messages = messages < 0 ? NULL : fdopen(messages, "r");
	if (!self->messages || pipe2(ends, O_CLOEXEC) != 0)
		return error_system(errno, "cannot run " SYMBOLIZER);
	AUTO_CLOSE int write_end = ends[1];
	self->pipe = ends[0];
	self->pipe_path = text_format("/proc/self/fd/%d", self->pipe);
	self->inputs = (struct inputs){ &self->pipe_path, 1, .format = FROM_STREAM };
	self->stream = input_open(&self->inputs, NULL);
	TRY(spawn_symbolizer(input, write_end, messages, &self->pid));
	*result = TAKE(reader);
	return NULL;
}
