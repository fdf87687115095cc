#include "files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/cli.h"
#include "base/dictionary.h"
#include "base/escape.h"
#include "base/quantity.h"
#include "uploader.h"

enum {
	/* One file may be more than the server can take, but this many mean that it is unwell. */
	MAX_FAILURES_IN_A_ROW = 3,
	SECONDS_BETWEEN_PASSES = 1,
	MAX_SECONDS_BETWEEN_WRITES = 60,
};

struct file_pusher {
	const struct push_options *options;
	struct inputs *inputs;
	struct output *list;
	struct uploader uploader;
	/* The files that need no other try, as of the last pass and of this one. */
	struct dictionary handled_before;
	struct dictionary handled;
	uint64_t pushed;
	uint64_t samples;
	uint64_t troubles;
	unsigned failures_in_a_row;
};

static void file_pusher_deinit(struct file_pusher *pusher)
{
	uploader_deinit(&pusher->uploader);
	dictionary_deinit(&pusher->handled_before);
	dictionary_deinit(&pusher->handled);
}

/* Tells one file from another, and from itself after a change. */
struct file_version {
	uint64_t device;
	uint64_t inode;
	int64_t size;
	struct timespec modified;
};

static struct file_version file_version_of(const struct stat *status)
{
	return (struct file_version){ status->st_dev, status->st_ino, status->st_size,
				      status->st_mtim };
}

static bool is_unchanged(const struct stat *before, const struct stat *after)
{
	const struct file_version versions[] = { file_version_of(before), file_version_of(after) };

	return !memcmp(&versions[0], &versions[1], sizeof(*versions));
}

static void mark_handled(struct file_pusher *pusher, const struct stat *status)
{
	struct file_version version = file_version_of(status);

	dictionary_at(&pusher->handled, &version, sizeof(version));
}

static bool is_handled(const struct file_pusher *pusher, const struct stat *status)
{
	struct file_version version = file_version_of(status);

	return dictionary_find(&pusher->handled_before, &version, sizeof(version)) ||
	       dictionary_find(&pusher->handled, &version, sizeof(version));
}

/*
 * The kernel refuses a read lease on a file that is open for writing. NFS may refuse one on any
 * file, so one that has not changed lately counts as finished.
 */
static bool is_being_written(const char *path, const struct stat *status)
{
	if (llabs(time(NULL) - status->st_ctime) > MAX_SECONDS_BETWEEN_WRITES)
		return false;
	AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	/* A writer that comes before the file is closed sends a signal, and SIGURG is harmless. */
	return file >= 0 && fcntl(file, F_SETSIG, SIGURG) == 0 &&
	       fcntl(file, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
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
		cli_notice("%s is set aside as %s", path, text_basename(aside));
		return NULL;
	}
}

/* A file that has changed since it was read holds samples that the server lacks. */
static struct error *remove_pushed(const char *path, const struct stat *pushed)
{
	struct stat status;

	if (stat(path, &status) != 0 || !is_unchanged(pushed, &status))
		return NULL;
	return unlink(path) == 0 || errno == ENOENT ? NULL :
						      error_system(errno, "cannot remove %s", path);
}

static struct error *tidy_up(const struct file_pusher *pusher, const char *path, bool in_folder,
			     const struct stat *status, enum upload_outcome outcome)
{
	bool remove = pusher->options->remove;

	if (outcome == UPLOAD_WHOLE && remove && S_ISREG(status->st_mode))
		return remove_pushed(path, status);
	if (in_folder && (outcome == UPLOAD_REFUSED || (outcome == UPLOAD_PARTIAL && remove)))
		return set_aside(path);
	return NULL;
}

static void report_failure(struct file_pusher *pusher, struct error *error)
{
	cli_report(error);
	pusher->troubles++;
}

static void note_partial(struct file_pusher *pusher, const char *name)
{
	struct error *warning = error_advise(
		error_create("%s is partial: it ends early, and only what is whole was pushed",
			     name),
		"If there is a whole copy of the recording, push that too.");

	if (pusher->options->follow || pusher->inputs->partial)
		cli_report(error_wrap(warning, "warning"));
	else
		pusher->inputs->partial = warning;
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
static struct error *push_file(struct file_pusher *pusher, char *path, bool in_folder,
			       const struct stat *status)
{
	struct inputs input = *pusher->inputs;

	input.paths = &path;
	input.count = path != NULL;
	input.partial = NULL;
	TRY(uploader_prepare(&pusher->uploader));
	struct upload_result result = uploader_send(&pusher->uploader, &input, status);
	error_destroy(input.partial);

	if (result.error && in_folder && access(path, F_OK) != 0) {
		error_destroy(result.error); /* the recorder's --keep has just removed it */
		return NULL;
	}
	if (result.error)
		report_failure(pusher, result.error);
	if (result.outcome == UPLOAD_FAILED) {
		pusher->failures_in_a_row++;
		if (pusher->options->follow)
			uploader_back_off(&pusher->uploader);
		return NULL;
	}
	pusher->failures_in_a_row = 0;
	mark_handled(pusher, status);
	if (result.outcome == UPLOAD_PARTIAL)
		note_partial(pusher, path ? path : "standard input");

	struct error *untidy =
		path ? tidy_up(pusher, path, in_folder, status, result.outcome) : NULL;
	if (untidy)
		report_failure(pusher, untidy);
	if (result.outcome == UPLOAD_REFUSED)
		return NULL;
	pusher->pushed++;
	pusher->samples += result.samples;
	return list_pushed(pusher->list, path ? path : "-");
}

static struct error *push_unless_handled(struct file_pusher *pusher, char *path, bool in_folder,
					 const struct stat *status)
{
	bool follow = pusher->options->follow;

	if (follow && is_handled(pusher, status)) {
		mark_handled(pusher, status);
		return NULL;
	}
	if (follow && !S_ISREG(status->st_mode))
		return error_create("cannot follow %s: it is neither a folder nor a file", path);
	if (path && (in_folder || follow) && is_being_written(path, status)) {
		if (!follow)
			cli_notice("%s is left for later: it is still being written", path);
		return NULL;
	}
	if (pusher->failures_in_a_row >= MAX_FAILURES_IN_A_ROW && !follow)
		return error_create("gave up after %d failures in a row", MAX_FAILURES_IN_A_ROW);
	return push_file(pusher, path, in_folder, status);
}

static int is_finished_recording(const struct dirent *entry)
{
	return fnmatch("*.samples", entry->d_name, FNM_PERIOD) == 0;
}

static struct error *push_folder(struct file_pusher *pusher, const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_finished_recording, alphasort);
	struct error *error = count < 0 ? error_system(errno, "cannot read %s", folder) : NULL;

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = text_format("%s/%s", folder, entries[i]->d_name);
		struct stat status;

		if (!error && stat(path, &status) == 0 && S_ISREG(status.st_mode))
			error = push_unless_handled(pusher, path, true, &status);
		free(entries[i]);
	}
	return error;
}

static struct error *push_operand(struct file_pusher *pusher, char *path)
{
	struct stat status;

	if (!path || !strcmp(path, "-")) {
		if (fstat(STDIN_FILENO, &status) != 0)
			return error_system(errno, "cannot read standard input");
		return push_unless_handled(pusher, NULL, false, &status);
	}
	if (stat(path, &status) == 0)
		return S_ISDIR(status.st_mode) ? push_folder(pusher, path) :
						 push_unless_handled(pusher, path, false, &status);
	/* A recorder that starts at the same time may not have made its folder yet. */
	if (errno != ENOENT || !pusher->options->follow)
		report_failure(pusher, error_system(errno, "cannot open %s", path));
	return NULL;
}

static struct error *push_operands(struct file_pusher *pusher)
{
	const struct inputs *inputs = pusher->inputs;

	TRY(push_operand(pusher, inputs->paths[0]));
	for (size_t i = 1; i < inputs->count; i++)
		TRY(push_operand(pusher, inputs->paths[i]));
	return NULL;
}

/* Says at once what is wrong with the server or an operand, though no file is waiting yet. */
static void check_before_following(struct file_pusher *pusher)
{
	struct error *error = uploader_prepare(&pusher->uploader);

	if (error)
		cli_report(error);
	for (size_t i = 0; i < pusher->inputs->count; i++)
		if (access(pusher->inputs->paths[i], F_OK) != 0 && errno == ENOENT)
			cli_notice("waiting for %s to appear", pusher->inputs->paths[i]);
}

static _Noreturn void follow_operands(struct file_pusher *pusher)
{
	check_before_following(pusher);
	for (;;) {
		struct error *error = push_operands(pusher);

		if (error) {
			cli_report(error);
			uploader_back_off(&pusher->uploader);
			continue;
		}
		/* Only files that are still there are remembered. */
		dictionary_deinit(&pusher->handled_before);
		pusher->handled_before = pusher->handled;
		pusher->handled = (struct dictionary){ 0 };
		sleep(SECONDS_BETWEEN_PASSES);
	}
}

static void print_summary(const struct file_pusher *pusher)
{
	SCOPED(buffer) text = { 0 };

	quantity_add_counted(&text, pusher->samples, "sample");
	buffer_add_text(&text, " from ");
	quantity_add_counted(&text, pusher->pushed, "input");
	cli_notice("pushed %s", buffer_text(&text));
}

struct error *push_inputs(struct clickhouse *client, const struct push_options *options,
			  struct inputs *inputs, struct output *list)
{
	SCOPED(file_pusher) pusher = { options, inputs, list,
				       .uploader = uploader_init(client, options) };

	if (options->follow)
		follow_operands(&pusher);
	struct error *error = push_operands(&pusher);
	if (pusher.pushed || !(error || pusher.troubles))
		print_summary(&pusher);
	if (error || !pusher.troubles)
		return error;
	return error_create("there was trouble with %ju input%s", (uintmax_t)pusher.troubles,
			    pusher.troubles == 1 ? "" : "s");
}
