#include "base/cli.h"
#include "base/clock.h"
#include "clickhouse/store.h"
#include "date.h"
#include "list.h"
#include "pull.h"

#define FIELD(name) offsetof(struct pull_query, name)

static struct error *option_date(UNUSED const struct option_spec *spec, const char *text,
				 void *field)
{
	struct date_bound *bound = field;

	bound->given = true;
	return date_parse(text, clock_read(CLOCK_REALTIME), &bound->time);
}

static const struct option_spec option_specs[] = {
	CLICKHOUSE_OPTIONS(struct pull_query),
	{ "service", 0, "NAME", option_list, FIELD(services),
	  .help = "take this service's samples; may be repeated" },
	{ "since", 0, "TIME", option_date, FIELD(since),
	  .help = "from this time on: 2h, 2026-03-01 14:00, or ISO 8601" },
	{ "until", 0, "TIME", option_date, FIELD(until), .help = "up to this time" },
	{ "host", 0, "NAME", option_list, FIELD(hosts), .help = "only this host; may be repeated" },
	{ "label", 0, "KEY[=VALUE]", option_list, FIELD(labels),
	  .help = "only samples with this label; may be repeated" },
	{ "mode", 0, "cpu|wall|unknown", option_word, FIELD(mode),
	  .help = "only profiles of this kind of time" },
	{ "event", 0, "NAME", option_text, FIELD(event), .help = "only profiles of this event" },
	{ "unit", 0, "NAME", option_text, FIELD(unit), .help = "only profiles in this unit" },
	{ "by", 0, "nothing|host|process", option_choice, FIELD(grouping),
	  .help = "keep these apart in adding up" },
	{ "step", 0, "DURATION", option_duration, FIELD(step),
	  .help = "give samples times, this far apart" },
	{ "list", 0, NULL, option_flag, FIELD(list),
	  .help = "show the services, hosts, labels and times that the server has" },
	{ 0 },
};

static const struct command pull_command = {
	.name = "prof-pull",
	.usage = "--url URL --service NAME [OPTION]...\n--url URL --list [OPTION]...",
	.summary = "Write a stream of the samples that ClickHouse holds.",
	.options = option_specs,
	.options_size = sizeof(struct pull_query),
	.output = OPENS_OWN_OUTPUT,
};

static void check_usage(const struct pull_query *query, const struct inputs *operands)
{
	if (operands->count)
		cli_refuse("unexpected operand '%s'; quote a time that has a space in it",
			   operands->paths[0]);
	if (!query->list && query->services.count == 0)
		cli_refuse("no service was named: give --service NAME, or --list");
	if (query->since.given && query->until.given && query->until.time < query->since.time)
		cli_refuse("--until is earlier than --since");
	if (query->step % (STORE_ROW_SECONDS * SECOND))
		cli_refuse("--step must be a multiple of %ds", STORE_ROW_SECONDS);
}

static struct error *run(const struct pull_query *query, struct cli *cli)
{
	AUTO(clickhouse) client = NULL;
	struct store_info store;

	TRY(clickhouse_open(&query->address, &client));
	TRY(store_read_info(client, &store));
	if (query->list)
		return list_store(client, &store, query, cli->output, &cli->inputs.partial);
	return pull_stream(client, &store, query, &cli->output->sink, &cli->inputs.partial);
}

int main(int argc, char **argv)
{
	struct pull_query query;
	struct cli cli = cli_parse(&pull_command, argc, argv, &query);

	check_usage(&query, &cli.inputs);
	cli_open_output(&cli, query.list ? 0 : OUTPUT_BINARY | OUTPUT_PRIVATE);
	return cli_finish(&cli, run(&query, &cli));
}
