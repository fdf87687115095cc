#include "base/cli.h"
#include "base/quantity.h"
#include "filter.h"
#include "formats/input.h"
#include "stream/writer.h"

#define FIELD(name) offsetof(struct filter_options, name)

static const struct option_spec filter_option_specs[] = {
	{ "pid", 0, "PID[,PID]", option_ids, FIELD(selection.pids),
	  .help = "keep these processes" },
	{ "tid", 0, "TID[,TID]", option_ids, FIELD(selection.tids), .help = "keep these threads" },
	{ "comm", 0, "NAME", option_list, FIELD(selection.comms),
	  .help = "keep threads of exactly this name" },
	{ "time", 0, "A..B", option_time_range, FIELD(selection.time),
	  .help = "keep samples from A up to B, as in 500ms..2s, 10.. or ..1m" },
	{ "state", 0, "STATE[,STATE]", option_states, FIELD(selection.states),
	  .help = "keep running, runnable or blocked samples" },
	{ "longer", 0, "DURATION", option_duration, FIELD(selection.longer),
	  .help = "keep single waits that lasted longer than this" },
	{ "label", 0, "KEY[=VALUE]", option_list, FIELD(selection.labels),
	  .help = "keep samples with this label" },
	{ "focus", 0, "RE", option_pattern, FIELD(rules.focus),
	  .help = "keep stacks with a function that matches" },
	{ "ignore", 0, "RE", option_pattern, FIELD(rules.ignore),
	  .help = "drop stacks with a function that matches" },
	{ "hide", 0, "RE", option_pattern, FIELD(rules.hide),
	  .help = "take functions that match out of the stacks" },
	{ "own", 0, NULL, option_flag, FIELD(rules.only_own),
	  .help = "keep only the program's own functions, charged with what they call" },
	OWN_CODE_OPTIONS(FIELD(rules.own)),
	{ 0 },
};

static const struct command filter_command = {
	.name = "prof-filter",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Write a stream of the samples that meet all the conditions.",
	.options = filter_option_specs,
	.options_size = sizeof(struct filter_options),
	.output = WRITES_STREAM,
	.reads_profiles = true,
};

int main(int argc, char **argv)
{
	struct filter_options options;
	struct cli cli = cli_parse(&filter_command, argc, argv, &options);
	struct filter_tally tally = { 0 };

	AUTO(reader) reader = filter_create(input_open(&cli.inputs, NULL), &options, &tally);
	AUTO(stream_writer) writer = stream_writer_create(&cli.output->sink, STREAM_AS_GIVEN);
	struct error *error = stream_write_all(writer, reader);
	const struct totals *totals = stream_writer_totals(writer);

	if (!error && tally.estimated_waits) {
		SCOPED(buffer) time = { 0 };

		quantity_add_weight(&time, (double)tally.estimated_waits, UNIT_NANOSECONDS);
		cli_notice("left out %s of estimated waiting, which may hold such waits too; see "
			   "profpipe-waits(7)",
			   buffer_text(&time));
	}
	if (!error && tally.has_samples && totals->samples == 0 && totals->weight == 0)
		cli_notice(
			"no sample meets the conditions; prof-decode --json shows what there is%s",
			options.rules.focus.text ?
				", and functions have names only after prof-symbolize" :
				"");
	selection_deinit(&options.selection);
	return cli_finish(&cli, error);
}
