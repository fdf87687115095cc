#include "prof-record/options.h"

#include "base/clock.h"

#define FIELD(name) offsetof(struct record_options, name)

#define MAX_PERIOD (1000 * SECOND)

enum {
	USUAL_RATE = 999,
	MAX_RATE = 20000,
	USUAL_STACK_SIZE = 49152,
	USUAL_HEAP_PERIOD = 512 << 10
};

static const struct option_spec specs[] = {
	{ "pid", 'p', "PID[,PID]", option_list, FIELD(pids),
	  .help = "record these processes, with their threads and children" },
	{ "name", 'n', "NAME", option_list, FIELD(names),
	  .help = "record every process of exactly this name" },
	{ "all", 'a', NULL, option_flag, FIELD(all),
	  .help = "record every process of the machine" },
	{ "cgroup", 0, "PATH", option_text, FIELD(cgroup),
	  .help = "record every process in this cgroup, or below it" },
	{ "event", 'e', "NAME", option_text, FIELD(event),
	  .help = "sample this event, such as heap, page-faults, cycles or GROUP:NAME",
	  .fallback = "task-clock" },
	{ "rate", 'F', "HZ", option_count, FIELD(rate),
	  .help = "samples a second, for each thread (default 999)", .minimum = 1,
	  .maximum = MAX_RATE },
	{ "period", 0, "N", option_text, FIELD(given_period),
	  .help = "take a sample every N events, or bytes" },
	{ "duration", 'd', "DURATION", option_duration, FIELD(duration),
	  .help = "stop after this long, as in 10, 500ms or 5m" },
	{ "max-samples", 0, "N", option_count, FIELD(max_samples),
	  .help = "stop after this many samples", .minimum = 1 },
	{ "mode", 0, "cpu|wall", option_choice, FIELD(mode),
	  .help = "wall samples threads that wait, too", .fallback = "cpu" },
	{ "wakers", 0, NULL, option_flag, FIELD(wakers),
	  .help = "wall mode, with each wait labelled by what ended it" },
	{ "tasks", 0, NULL, option_flag, FIELD(tasks),
	  .help = "wall mode, with the waits of goroutines and asyncio tasks" },
	{ "backend", 0, "auto|perf|ptrace", option_choice, FIELD(backend),
	  .help = "how to sample; auto uses ptrace where perf is denied", .fallback = "auto" },
	{ "unwind", 0, "auto|fp", option_choice, FIELD(unwind),
	  .help = "fp follows frame pointers only", .fallback = "auto" },
	{ "stack-size", 0, "BYTES", option_count, FIELD(stack_size),
	  .help = "how much stack the kernel copies for a sample (default up to 49152)",
	  .minimum = 512, .maximum = 65528 },
	{ "deep", 0, NULL, option_flag, FIELD(deep),
	  .help = "go on past that copy, in the target's live memory" },
	{ "keep-secrets", 0, NULL, option_flag, FIELD(keep_secrets), .help = KEEP_SECRETS_HELP },
	{ "label", 0, "KEY=VALUE", option_list, FIELD(labels),
	  .help = "put this label on every sample; may be repeated" },
	{ "regions-only", 0, NULL, option_flag, FIELD(regions_only),
	  .help = "keep only samples inside the regions that the program marks" },
	{ "lang", 0, "auto|python|java|node|ruby|perl|php", option_word, FIELD(language),
	  .help = "show the program's own functions, not its runtime's" },
	{ "native", 0, NULL, option_flag, FIELD(native),
	  .help = "with --lang, keep the runtime's frames too" },
	{ "trigger", 0, "DIR", option_text, FIELD(trigger),
	  .help = "record from each 'touch DIR/start' to 'touch DIR/stop', into DIR" },
	{ "rotate", 0, "DURATION", option_duration, FIELD(rotation),
	  .help = "begin a new file this often, in the folder that -o names" },
	{ "keep", 0, "N", option_count, FIELD(keep),
	  .help = "with --rotate or --trigger, remove all but the newest N files", .minimum = 1 },
	{ "tape", 0, "FILE", option_text, FIELD(tape),
	  .help = "for developers: also write the recording's every input to FILE" },
	{ "replay", 0, "FILE", option_text, FIELD(replay),
	  .help = "take the inputs from such a file, with the same other options" },
	{ 0 },
};

static const struct command record_command = {
	.name = "prof-record",
	.usage = "[OPTION]... -p PID[,PID]\n"
		 "[OPTION]... -n NAME\n"
		 "[OPTION]... -a | --cgroup PATH\n"
		 "[OPTION]... -- COMMAND [ARGUMENT]...",
	.summary = "Sample the stacks of running programs, and write them as a stream.",
	.options = specs,
	.options_size = sizeof(struct record_options),
	.output = OPENS_OWN_OUTPUT,
	.options_end_at_operand = true,
};

static void check_targets(const struct record_options *options)
{
	bool attaches = options->pids.count || options->names.count;

	if (!attaches && !options->command && !record_is_machine_wide(options))
		cli_refuse("nothing to record: give -p PID, -n NAME, -a or -- COMMAND");
	if (attaches + options->all + (options->cgroup != NULL) > 1)
		cli_refuse("give only one of -a, --cgroup, and processes by -p or -n");
	if (attaches && options->command)
		cli_refuse("cannot both attach to a process and launch '%s'", options->command[0]);
}

/* It is a size for the events of memory, and a count for all others. */
static struct error *parse_period(struct record_options *options)
{
	if (!options->heap)
		return parse_count(options->given_period, 1, MAX_PERIOD, &options->period);
	TRY(parse_size(options->given_period, &options->period));
	if (options->period < 1 || options->period > MAX_PERIOD)
		return error_create("%s is not from 1 byte to 931 GB", options->given_period);
	return NULL;
}

/* Sets whichever of the rate and the period follows from the other. */
static void choose_period(struct record_options *options)
{
	const struct named_event *event = options->named_event;
	AUTO(error) error = options->given_period ? parse_period(options) : NULL;

	if (error)
		cli_refuse("bad --period: %s", error->message);
	if (options->rate && options->period)
		cli_refuse("give either -F or --period");
	if (!options->rate && !options->period)
		options->period = event ? event->period : 1;
	if (!options->rate && !options->period)
		options->rate = USUAL_RATE;
	if (!record_counts_time(options))
		return;
	if (!options->rate && options->period < SECOND / MAX_RATE)
		cli_refuse("--period is in nanoseconds here, and must be at least 50000");
	if (options->rate)
		options->period = SECOND / options->rate;
	else
		options->rate = SECOND / options->period;
}

/* The events of the heap library, which the kernel knows nothing of. Gives NULL for any other. */
static const struct named_event *choose_heap_event(struct record_options *options)
{
	static const struct named_event events[] = {
		[HEAP_ALLOCATED] = { "alloc", .unit = UNIT_BYTES, .period = USUAL_HEAP_PERIOD },
		[HEAP_AT_END] = { "heap", .unit = UNIT_BYTES, .period = USUAL_HEAP_PERIOD },
		[HEAP_AT_PEAK] = { "heap-peak", .unit = UNIT_BYTES, .period = USUAL_HEAP_PERIOD },
	};

	options->heap = HEAP_NONE;
	for (enum heap_event each = HEAP_ALLOCATED; each <= HEAP_AT_PEAK; each++)
		if (!strcmp(options->event, events[each].name))
			options->heap = each;
	if (!options->heap)
		return NULL;
	if (options->rate)
		cli_refuse("-e %s is sampled by bytes: give --period, not -F", options->event);
	if (record_is_machine_wide(options) || options->backend || options->tape || options->replay)
		cli_refuse("-e %s cannot go with -a, --cgroup, --backend or a tape",
			   options->event);
	if (options->max_samples && options->heap != HEAP_ALLOCATED)
		cli_refuse("-e %s cannot go with --max-samples", options->event);
	return &events[options->heap];
}

static void choose_event(struct record_options *options)
{
	options->named_event = choose_heap_event(options) ?: named_event_by_name(options->event);
	if (options->named_event)
		options->event = options->named_event->name;
	choose_period(options);
	if (options->wakers || options->tasks)
		options->mode = RECORD_WALL;
	if (options->mode == RECORD_WALL && !record_counts_time(options))
		cli_refuse("wall mode measures time, and cannot go with -e %s", options->event);
	if (record_counts_time(options) && !record_is_machine_wide(options) && !options->wakers)
		return;
	if (options->backend == BACKEND_PTRACE)
		cli_refuse("-a, --cgroup, -e and --wakers need perf events, not ptrace");
	options->sampler = SAMPLED_NONE;
	options->backend = BACKEND_PERF;
}

static void check_labels(const struct text_list *labels)
{
	if (labels->count > MAX_LABELS)
		cli_refuse("--label: there may be %d labels at most", MAX_LABELS);
	for (size_t i = 0; i < labels->count; i++) {
		const char *text = labels->items[i];

		if (strlen(text) > MAX_TEXT_SIZE)
			cli_refuse("--label: a label may take %d bytes at most", MAX_TEXT_SIZE);
		if (text[0] == '=' || !strchr(text, '='))
			cli_refuse("--label: '%s' is not KEY=VALUE", text);
	}
}

static void check_destination(const struct record_options *options, const char *path)
{
	if (options->trigger && path)
		cli_refuse("-o cannot go with --trigger, which records into its own folder");
	if (options->rotation && !options->trigger && (!path || strcmp(path, "-") == 0))
		cli_refuse("--rotate needs a folder: give -o DIR");
	if (options->rotation && options->rotation < 100 * MILLISECOND)
		cli_refuse("--rotate must be at least 100ms");
	if (!!options->tape + !!options->replay + (options->rotation || options->trigger) > 1)
		cli_refuse("give only one of --tape, --replay, and --rotate or --trigger");
	if (options->keep && !options->rotation && !options->trigger)
		cli_refuse("--keep needs --rotate or --trigger");
}

struct cli record_options_parse(int argc, char **argv, struct record_options *options)
{
	struct cli cli = cli_parse(&record_command, argc, argv, options);

	options->command = cli.inputs.count ? cli.inputs.paths : NULL;
	check_targets(options);
	if (options->tasks && !options->language)
		options->language = ANY_LANGUAGE;
	if (options->native && !options->language)
		cli_refuse("--native needs --lang");
	if (options->language && !options->native && options->backend == BACKEND_AUTO)
		options->sampler = !strcmp(options->language, "ruby") ? SAMPLED_RUBY :
				   !strcmp(options->language, "perl") ? SAMPLED_PERL :
									SAMPLED_NONE;
	options->has_stack_size = options->stack_size;
	if (!options->has_stack_size)
		options->stack_size = USUAL_STACK_SIZE;
	choose_event(options);
	check_labels(&options->labels);
	check_destination(options, cli.output_path);
	return cli;
}

bool record_counts_time(const struct record_options *options)
{
	return options->named_event && strcmp(options->named_event->unit, UNIT_NANOSECONDS) == 0;
}
