#include "queue.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cli.h"
#include "base/escape.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "uploader.h"

enum {
	/* One file may be more than the server can take, but this many mean that it is unwell. */
	MAX_FAILURES_IN_A_ROW = 3,
	SECONDS_BETWEEN_PASSES = 1,
};

struct push_queue {
	const struct push_options *options;
	struct inputs *inputs;
	struct output *list;
	struct uploader uploader;
	/* The files that need no other try, by file_identity(): as of the last pass, and this one.
	 */
	struct table settled_before;
	struct table settled;
	uint64_t pushed;
	uint64_t samples;
	uint64_t troubles;
	unsigned failures_in_a_row;
};

static void push_queue_deinit(struct push_queue *queue)
{
	uploader_deinit(&queue->uploader);
	table_deinit(&queue->settled_before);
	table_deinit(&queue->settled);
}

static uint64_t file_identity(const struct stat *status)
{
	const uint64_t facts[] = { status->st_dev, status->st_ino, (uint64_t)status->st_size,
				   (uint64_t)status->st_mtim.tv_sec,
				   (uint64_t)status->st_mtim.tv_nsec };

	return hash_bytes(0, facts, sizeof(facts));
}

/* Never replaces a file that was set aside before. */
static struct error *set_aside(const char *path)
{
	for (unsigned number = 0;; number++) {
		AUTO_FREE char *aside = number ? text_format("%s.%u.refused", path, number) :
						 text_format("%s.refused", path);

		if (access(aside, F_OK) == 0)
			continue;
		if (rename(path, aside) != 0)
			return errno == ENOENT ? NULL :
						 error_system(errno, "cannot set %s aside", path);
		cli_notice("%s is set aside as %s", path, basename(aside));
		return NULL;
	}
}

/* A file that has changed since it was read holds samples that the server lacks. */
static struct error *remove_pushed(const char *path, const struct stat *pushed)
{
	struct stat status;

	if (stat(path, &status) != 0 || file_identity(&status) != file_identity(pushed))
		return NULL;
	return unlink(path) == 0 || errno == ENOENT ? NULL :
						      error_system(errno, "cannot remove %s", path);
}

static struct error *tidy_up(const struct push_queue *queue, const char *path, bool in_folder,
			     const struct stat *status, enum upload_outcome outcome)
{
	bool remove = queue->options->remove;

	if (outcome == UPLOAD_WHOLE && remove && S_ISREG(status->st_mode))
		return remove_pushed(path, status);
	if (in_folder && (outcome == UPLOAD_REFUSED || (outcome == UPLOAD_PARTIAL && remove)))
		return set_aside(path);
	return NULL;
}

static void report_failure(struct push_queue *queue, struct error *error)
{
	cli_report(error);
	queue->troubles++;
}

static void note_partial(struct push_queue *queue, const char *name)
{
	struct error *warning = error_advise(
		error_create("%s is partial: it ends early, and only what is whole was pushed",
			     name),
		"If there is a whole copy, push that too: nothing will count twice.");

	if (queue->options->follow || queue->inputs->partial)
		cli_report(error_wrap(warning, "warning"));
	else
		queue->inputs->partial = warning;
}

static struct error *list_pushed(struct output *list, const char *path)
{
	if (!list)
		return NULL;
	escape_printable(&list->buffer, path);
	buffer_add_byte(&list->buffer, '\n');
	return output_flush(list);
}

/* `path` is NULL for standard input. An error ends the pass over the operands. */
static struct error *push_file(struct push_queue *queue, char *path, bool in_folder,
			       const struct stat *status)
{
	struct inputs input = *queue->inputs;

	input.paths = &path;
	input.count = path != NULL;
	input.partial = NULL;
	TRY(uploader_prepare(&queue->uploader));
	struct upload_result result = uploader_send(&queue->uploader, &input, status);
	error_destroy(input.partial);

	if (result.error && in_folder && access(path, F_OK) != 0) {
		error_destroy(result.error); /* the recorder's --keep has just removed it */
		return NULL;
	}
	if (result.error)
		report_failure(queue, result.error);
	if (result.outcome == UPLOAD_FAILED) {
		queue->failures_in_a_row++;
		if (queue->options->follow)
			uploader_back_off(&queue->uploader);
		return NULL;
	}
	queue->failures_in_a_row = 0;
	table_put_number(&queue->settled, file_identity(status), 1);
	if (result.outcome == UPLOAD_PARTIAL)
		note_partial(queue, path ? path : "standard input");

	struct error *untidy =
		path ? tidy_up(queue, path, in_folder, status, result.outcome) : NULL;
	if (untidy)
		report_failure(queue, untidy);
	if (result.outcome == UPLOAD_REFUSED)
		return NULL;
	queue->pushed++;
	queue->samples += result.samples;
	return list_pushed(queue->list, path ? path : "-");
}

static struct error *push_unless_settled(struct push_queue *queue, char *path, bool in_folder,
					 const struct stat *status)
{
	uint64_t identity = file_identity(status);

	if (queue->options->follow && (table_get_number(&queue->settled_before, identity) ||
				       table_get_number(&queue->settled, identity))) {
		table_put_number(&queue->settled, identity, 1);
		return NULL;
	}
	if (queue->failures_in_a_row >= MAX_FAILURES_IN_A_ROW && !queue->options->follow)
		return error_create("gave up after %d failures in a row", MAX_FAILURES_IN_A_ROW);
	return push_file(queue, path, in_folder, status);
}

static int is_finished_recording(const struct dirent *entry)
{
	return fnmatch("*.samples", entry->d_name, FNM_PERIOD) == 0;
}

static struct error *push_folder(struct push_queue *queue, const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_finished_recording, alphasort);
	struct error *error = count < 0 ? error_system(errno, "cannot read %s", folder) : NULL;

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = text_format("%s/%s", folder, entries[i]->d_name);
		struct stat status;

		if (!error && stat(path, &status) == 0 && S_ISREG(status.st_mode))
			error = push_unless_settled(queue, path, true, &status);
		free(entries[i]);
	}
	return error;
}

static struct error *push_operand(struct push_queue *queue, char *path)
{
	struct stat status;

	if (!path || !strcmp(path, "-")) {
		if (fstat(STDIN_FILENO, &status) != 0)
			return error_system(errno, "cannot read standard input");
		return push_unless_settled(queue, NULL, false, &status);
	}
	if (stat(path, &status) == 0)
		return S_ISDIR(status.st_mode) ? push_folder(queue, path) :
						 push_unless_settled(queue, path, false, &status);
	/* A recorder that starts at the same time may not have made its folder yet. */
	if (errno != ENOENT || !queue->options->follow)
		report_failure(queue, error_system(errno, "cannot open %s", path));
	return NULL;
}

static struct error *push_operands(struct push_queue *queue)
{
	const struct inputs *inputs = queue->inputs;

	TRY(push_operand(queue, inputs->paths[0]));
	for (size_t i = 1; i < inputs->count; i++)
		TRY(push_operand(queue, inputs->paths[i]));
	return NULL;
}

/* Says at once what is wrong with the server or an operand, though no file is waiting yet. */
static void check_before_following(struct push_queue *queue)
{
	struct error *error = uploader_prepare(&queue->uploader);

	if (error)
		cli_report(error);
	for (size_t i = 0; i < queue->inputs->count; i++)
		if (access(queue->inputs->paths[i], F_OK) != 0 && errno == ENOENT)
			cli_notice("waiting for %s to appear", queue->inputs->paths[i]);
}

static _Noreturn void follow(struct push_queue *queue)
{
	check_before_following(queue);
	for (;;) {
		struct error *error = push_operands(queue);

		if (error) {
			cli_report(error);
			uploader_back_off(&queue->uploader);
			continue;
		}
		/* Only files that are still there are remembered. */
		table_deinit(&queue->settled_before);
		queue->settled_before = queue->settled;
		queue->settled = (struct table){ 0 };
		sleep(SECONDS_BETWEEN_PASSES);
	}
}

static void print_summary(const struct push_queue *queue)
{
	SCOPED(buffer) text = { 0 };

	quantity_add_count(&text, queue->samples);
	buffer_printf(&text, " sample%s from ", queue->samples == 1 ? "" : "s");
	quantity_add_count(&text, queue->pushed);
	cli_notice("pushed %s input%s", buffer_text(&text), queue->pushed == 1 ? "" : "s");
}

struct error *push_inputs(struct clickhouse *client, const struct push_options *options,
			  struct inputs *inputs, struct output *list)
{
	SCOPED(push_queue) queue = { options, inputs, list, .uploader = { client, options } };

	if (options->follow)
		follow(&queue);
	struct error *error = push_operands(&queue);
	if (queue.pushed || !(error || queue.troubles))
		print_summary(&queue);
	if (error || !queue.troubles)
		return error;
	return error_create("there was trouble with %ju input%s", (uintmax_t)queue.troubles,
			    queue.troubles == 1 ? "" : "s");
}
