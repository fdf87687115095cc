#include "report.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "delivery.h"
#include "formats/input.h"
#include "hottest.h"
#include "views.h"

#define RECORDING_FILE "recording.samples"

enum { EXIT_NOT_FOUND = 127 };

struct report {
	const struct report_options *options;
	struct runner *runner;
	struct report_folder folder;
	const char *recording; /* the paths of the stream, before and after symbolizing */
	const char *stream;
	struct profile *profile; /* what that holds, once it has been read */
	int status;
	bool abandoned; /* a command has failed, and said why */
};

static void report_deinit(struct report *report)
{
	folder_deinit(&report->folder);
	profile_destroy(report->profile);
}

/* Runs the recorder or the symbolizer. Gives its status, which is `trouble` if it crashed. */
static struct error *run_step(struct report *report, const struct arguments *arguments,
			      runner_method *run, int trouble, int *status)
{
	TRY(run(report->runner, arguments, status));
	if (*status < 0) {
		cli_report(error_create("%s failed: %s", text_basename(arguments->items[0]),
					strsignal(-*status)));
		*status = trouble;
	}
	return NULL;
}

static bool has_samples(const char *path)
{
	struct inputs inputs = { .paths = (char **)&path, .count = 1 };
	AUTO(reader) reader = input_open(&inputs, NULL);
	struct event event = { 0 };
	AUTO(error) error = NULL;

	while (!error && event.type != EVENT_SAMPLE && event.type != EVENT_DONE)
		error = reader_next(reader, &event);
	error_destroy(inputs.partial);
	return !error && event.type == EVENT_SAMPLE;
}

/* A command may exit with any status, so only the recording tells whether the recorder failed. */
static struct error *record(struct report *report)
{
	const struct report_options *options = report->options;
	int trouble = options->command ? EXIT_LAUNCHER_TROUBLE : EXIT_TROUBLE;
	SCOPED(arguments) arguments;

	report->recording = folder_scratch(&report->folder, RECORDING_FILE);
	arguments_init(&arguments, "prof-record", report->recording, report->options->quiet);
	arguments_add(&arguments, "--lang=auto");
	arguments_extend(&arguments, options->targets.items);
	arguments_extend(&arguments, options->for_recorder.items);
	if (options->command)
		arguments_add(&arguments, "--");
	arguments_extend(&arguments, options->command);

	struct error *error =
		run_step(report, &arguments, runner_run_recorder, trouble, &report->status);
	if (has_samples(report->recording))
		report->folder.spared = RECORDING_FILE;
	else
		report->abandoned = report->status >= trouble && report->status <= EXIT_NOT_FOUND;
	return error;
}

/* Only a regular file can be looked into, and then be read again. */
static bool is_perf_data(const char *path)
{
	char magic[8] = "";
	struct stat status;

	/* perf record --threads writes a folder. */
	bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
	AUTO_FREE char *head = text_format("%s%s", path, is_folder ? "/data" : "");

	if (stat(head, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	AUTO_CLOSE int file = open(head, O_RDONLY | O_CLOEXEC);

	return read(file, magic, sizeof(magic)) > 0 && !memcmp(magic, "PERFILE2", sizeof(magic));
}

/* Of a perf.data, prof-import has chosen the event already. */
static bool has_input_to_choose_from(char *const *inputs)
{
	while (inputs && *inputs && is_perf_data(*inputs))
		inputs++;
	return inputs && *inputs;
}

/* Adds the path of an input, or of the stream that prof-import has made of it. */
static struct error *add_input(struct report *report, const char *path, struct arguments *inputs)
{
	SCOPED(arguments) arguments = { 0 };
	AUTO_FREE char *name = text_format("imported-%zu.samples", inputs->count);
	int status = EXIT_DONE;

	if (is_perf_data(path)) {
		const char *stream = folder_scratch(&report->folder, name);

		arguments_init(&arguments, "prof-import", stream, report->options->quiet);
		arguments_extend(&arguments, report->options->for_importer.items);
		arguments_add(&arguments, "%s", path);
		TRY(run_step(report, &arguments, runner_run_foreground, EXIT_TROUBLE, &status));
		path = stream;
	}
	arguments_add(inputs, "%s", path);
	if (status != EXIT_DONE && status != EXIT_PARTIAL) {
		report->abandoned = true;
		report->status = EXIT_TROUBLE;
	}
	return NULL;
}

static struct error *symbolize(struct report *report)
{
	const struct report_options *options = report->options;
	SCOPED(arguments) arguments;
	int status = EXIT_DONE;

	report->stream = folder_add(&report->folder, STREAM_FILE);
	arguments_init(&arguments, "prof-symbolize", report->stream, report->options->quiet);
	arguments_extend(&arguments, options->for_symbolizer.items);
	if (options->event && has_input_to_choose_from(options->inputs))
		arguments_add(&arguments, "--event=%s", options->event);
	for (char **input = options->inputs; input && *input; input++)
		TRY(add_input(report, *input, &arguments));
	if (report->abandoned)
		return NULL;
	if (report->recording)
		arguments_add(&arguments, "%s", report->recording);
	TRY(run_step(report, &arguments, runner_run_foreground, EXIT_TROUBLE, &status));
	report->abandoned = status != EXIT_DONE && status != EXIT_PARTIAL;
	if (report->abandoned)
		report->status = options->command ? EXIT_LAUNCHER_TROUBLE : EXIT_TROUBLE;
	else if (!options->command && report->status == EXIT_DONE)
		report->status = status;
	return NULL;
}

static struct error *read_stream(struct report *report)
{
	struct inputs inputs = { .paths = (char **)&report->stream, .count = 1 };

	report->profile = profile_create(HOTTEST_DETAIL, NULL);
	struct error *error = profile_read_inputs(report->profile, &inputs);

	error_destroy(inputs.partial); /* the symbolizer has warned of it */
	return error;
}

static struct error *fill_folder(struct report *report)
{
	if (!report->options->inputs)
		TRY(record(report));
	if (!report->abandoned)
		TRY(symbolize(report));
	if (report->abandoned)
		return NULL;
	TRY(read_stream(report));
	TRY(write_views(&(struct report_views){ report->options, report->runner, &report->folder,
						report->stream, report->profile,
						report->options->command ? report->status : 0 }));
	TRY(folder_publish(&report->folder));
	report->folder.spared = NULL;
	return NULL;
}

struct error *make_report(const struct report_options *options, struct runner *runner, int *status)
{
	SCOPED(report) report = { options, .runner = runner };

	TRY(folder_open(&report.folder, options->folder));
	struct error *error = fill_folder(&report);
	*status = report.status;
	if (report.folder.spared)
		cli_report(error_advise(error_create("the recording is kept"),
					"For a report of it, run: prof-report -o %s %s",
					options->folder, report.recording));
	if (error || report.abandoned)
		return error;
	announce_hottest(report.profile, &options->own);
	return deliver_report(&report.folder, options, runner);
}
