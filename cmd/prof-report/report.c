#include "report.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "delivery.h"
#include "formats/input.h"
#include "hottest.h"
#include "index.h"
#include "processes.h"
#include "profile/short_names.h"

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
static struct error *attend(struct report *report, const struct arguments *arguments,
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

static void begin_arguments(struct arguments *arguments, const struct report *report,
			    const char *command, const char *output)
{
	arguments_init(arguments, command);
	arguments_add(arguments, "--output=%s", output);
	if (report->options->quiet)
		arguments_add(arguments, "--quiet");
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
	begin_arguments(&arguments, report, "prof-record", report->recording);
	arguments_add(&arguments, "--lang=auto");
	arguments_extend(&arguments, options->targets.items);
	arguments_extend(&arguments, options->for_recorder.items);
	if (options->command)
		arguments_add(&arguments, "--");
	arguments_extend(&arguments, options->command);

	struct error *error =
		attend(report, &arguments, runner_run_recorder, trouble, &report->status);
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

/* Adds the path of an input, or of the stream that prof-import has made of it. */
static struct error *add_input(struct report *report, const char *path, struct arguments *inputs)
{
	SCOPED(arguments) arguments = { 0 };
	AUTO_FREE char *name = text_format("imported-%zu.samples", inputs->count);
	int status = EXIT_DONE;

	if (is_perf_data(path)) {
		const char *stream = folder_scratch(&report->folder, name);

		begin_arguments(&arguments, report, "prof-import", stream);
		for (char **option = report->options->for_symbolizer.items; option && *option;
		     option++)
			if (!fnmatch("--sysroot=*", *option, 0) ||
			    !strcmp("--keep-secrets", *option) || !fnmatch("--event=*", *option, 0))
				arguments_add(&arguments, "%s", *option);
		arguments_add(&arguments, "%s", path);
		TRY(attend(report, &arguments, runner_run_foreground, EXIT_TROUBLE, &status));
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
	begin_arguments(&arguments, report, "prof-symbolize", report->stream);
	arguments_extend(&arguments, options->for_symbolizer.items);
	for (char **input = options->inputs; input && *input; input++)
		TRY(add_input(report, *input, &arguments));
	if (report->abandoned)
		return NULL;
	if (report->recording)
		arguments_add(&arguments, "%s", report->recording);
	TRY(attend(report, &arguments, runner_run_foreground, EXIT_TROUBLE, &status));
	report->abandoned = status != EXIT_DONE && status != EXIT_PARTIAL;
	if (report->abandoned)
		report->status = options->command ? EXIT_LAUNCHER_TROUBLE : EXIT_TROUBLE;
	else if (!options->command && report->status == EXIT_DONE)
		report->status = status;
	return NULL;
}

/* `options` ends with NULL. */
static struct error *convert(struct report *report, const char *command, const char *const *options,
			     const char *input, const char *output)
{
	SCOPED(arguments) arguments;

	begin_arguments(&arguments, report, command, output);
	arguments_extend(&arguments, (char *const *)options);
	arguments_add(&arguments, "%s", input);
	return runner_run_captured(report->runner, &arguments, STDOUT_FILENO);
}

static struct error *convert_whole(struct report *report, bool by_process)
{
	static const struct {
		const char *file;
		const char *command;
		const char *options[3];
	} conversions[] = {
		{ FOLDED_FILE, "prof-fold", { NULL } },
		{ CALLGRIND_FILE, "prof-callgrind", { NULL } },
		{ PPROF_FILE, "prof-pprof", { NULL } },
		{ FLAME_FILE, "prof-flame", { "--title=Flame graph" } },
		{ REVERSE_FILE, "prof-flame", { "--title=Callers", "--reverse" } },
		{ BY_PROCESS_FILE, "prof-flame", { "--title=By process", "--by-pid" } },
	};

	for (size_t i = 0; i < COUNT_OF(conversions); i++)
		if (by_process || strcmp(conversions[i].file, BY_PROCESS_FILE) != 0)
			TRY(convert(report, conversions[i].command, conversions[i].options,
				    report->stream,
				    folder_add(&report->folder, conversions[i].file)));
	return NULL;
}

static struct error *draw_process(struct report *report, const struct report_process *process)
{
	AUTO_FREE char *file = text_format(PROCESS_FILE, process->pid);
	AUTO_FREE char *pid = text_format("--pid=%d", process->pid);
	AUTO_FREE char *title = text_format("--title=Process %d", process->pid);
	const char *selected = folder_scratch(&report->folder, "process.samples");
	const char *const filter_options[] = { pid, NULL };
	const char *const flame_options[] = { title, process->shares_pid ? "--by-pid" : NULL,
					      NULL };

	if (access(folder_scratch(&report->folder, file), F_OK) == 0)
		return NULL; /* for another process of that pid */
	TRY(convert(report, "prof-filter", filter_options, report->stream, selected));
	return convert(report, "prof-flame", flame_options, selected,
		       folder_add(&report->folder, file));
}

static struct error *write_views(struct report *report)
{
	struct inputs inputs = { .paths = (char **)&report->stream, .count = 1 };
	SCOPED(processes) processes = { 0 };

	report->profile = profile_create(HOTTEST_DETAIL, NULL);
	struct error *error = profile_read_inputs(report->profile, &inputs);
	error_destroy(inputs.partial); /* the symbolizer has warned of it */
	TRY(error);
	processes_init(&processes, report->profile);
	TRY(convert_whole(report, processes.count > 1));
	for (size_t i = 0; i < processes.count; i++)
		if (processes.items[i].has_graph)
			TRY(draw_process(report, &processes.items[i]));

	const struct index_contents contents = { report->options, report->stream, processes.count,
						 report->options->command ? report->status : 0 };
	return write_index(&contents, &report->folder, report->runner);
}

static struct error *fill_folder(struct report *report)
{
	if (!report->options->inputs)
		TRY(record(report));
	if (!report->abandoned)
		TRY(symbolize(report));
	if (report->abandoned)
		return NULL;
	TRY(write_views(report));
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
	profile_shorten_names(report.profile, NULL);
	announce_hottest(report.profile, &options->own);
	return deliver_report(&report.folder, options, runner);
}
