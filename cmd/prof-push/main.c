#include "base/cli.h"
#include "base/clock.h"
#include "clickhouse/store.h"
#include "files.h"
#include "schema.h"
#include "stream/model.h"

#define FIELD(name) offsetof(struct push_options, name)

static struct error *option_wait(UNUSED const struct option_spec *spec, const char *text,
				 void *field)
{
	return parse_duration(text, field);
}

static const struct option_spec option_specs[] = {
	CLICKHOUSE_OPTIONS(struct push_options),
	{ "service", 0, "NAME", option_text, FIELD(service),
	  .help = "store the samples under this name" },
	{ "host", 0, "NAME", option_text, FIELD(host),
	  .help = "store this host name, not the recorded one" },
	{ "label", 0, "KEY=VALUE", option_list, FIELD(labels),
	  .help = "put this label on every sample; may be repeated" },
	{ "follow", 0, NULL, option_flag, FIELD(follow),
	  .help = "keep watching the folders for new recordings" },
	{ "remove", 0, NULL, option_flag, FIELD(remove),
	  .help = "remove each file once the server has it" },
	{ "replace", 0, NULL, option_flag, FIELD(replace),
	  .help = "if the same files were pushed before, replace their names and labels" },
	{ "no-symbolize", 0, NULL, option_flag, FIELD(no_symbolize),
	  .help = "do not pass recordings through prof-symbolize" },
	{ "retry", 0, "DURATION", option_wait, FIELD(retry),
	  .help = "without --follow, wait this long for a server that is away", "5s" },
	{ "init", 0, NULL, option_flag, FIELD(init), .help = "make the tables on this server" },
	{ "cluster", 0, "NAME", option_text, FIELD(cluster),
	  .help = "with --init: shard the tables over this cluster" },
	{ "mirrored", 0, NULL, option_flag, FIELD(mirrored),
	  .help = "with --init: the cluster's internal_replication is false" },
	{ "retention", 0, "DURATION", option_duration, FIELD(retention),
	  .help = "with --init: keep samples this long (at first 30d)" },
	{ "expire", 0, NULL, option_flag, FIELD(expire),
	  .help = "delete from this server what is older than that" },
	{ 0 },
};

static const struct command push_command = {
	.name = "prof-push",
	.usage = "--url URL --service NAME [OPTION]... [FILE | FOLDER]...\n"
		 "--url URL --init [--cluster NAME] [--retention DURATION]\n"
		 "--url URL --expire",
	.summary = "Store profiles, or folders of finished recordings, in ClickHouse.",
	.options = option_specs,
	.options_size = sizeof(struct push_options),
	.output = OPENS_OWN_OUTPUT,
	.output_help = "list the inputs that the server has taken in this file",
	.reads_profiles = true,
};

static void check_usage(const struct push_options *options, const struct inputs *inputs)
{
	bool pushes = options->service || inputs->count || !(options->init || options->expire);

	if (!options->init && (options->cluster || options->mirrored || options->retention))
		cli_refuse("--cluster, --mirrored and --retention need --init");
	if (options->cluster && strlen(options->cluster) > MAX_CLUSTER_NAME_SIZE)
		cli_refuse("--cluster takes at most %d bytes", MAX_CLUSTER_NAME_SIZE);
	if (options->retention % DAY || options->retention > MAX_RETENTION_DAYS * DAY)
		cli_refuse("--retention takes whole days, from 1d to %dd", MAX_RETENTION_DAYS);
	if (pushes && !(options->service && *options->service))
		cli_refuse("no service was named: give --service NAME");
	if ((options->follow || options->remove) && inputs->count == 0)
		cli_refuse("--follow and --remove need a folder or a file");
	for (size_t i = 0; options->follow && i < inputs->count; i++)
		if (!strcmp(inputs->paths[i], "-"))
			cli_refuse("--follow needs a folder or a file, not standard input");
	if (options->labels.count > MAX_LABELS)
		cli_refuse("--label may be given %d times at most", MAX_LABELS);
	for (size_t i = 0; i < options->labels.count; i++) {
		const char *label = options->labels.items[i];

		if (label[0] == '=' || !strchr(label, '='))
			cli_refuse("bad --label: '%s' is not KEY=VALUE", label);
	}
}

static struct error *run(const struct push_options *options, struct cli *cli)
{
	AUTO(clickhouse) client = NULL;

	TRY(clickhouse_open(&options->address, &client));
	if (options->init)
		TRY(schema_create(client, options));
	if (options->expire)
		TRY(schema_expire(client));
	/* `--init --service NAME` with no operand does not wait for standard input. */
	if ((options->init || options->expire) && cli->inputs.count == 0)
		return NULL;
	return push_inputs(client, options, &cli->inputs, cli->output);
}

int main(int argc, char **argv)
{
	struct push_options options;
	struct cli cli = cli_parse(&push_command, argc, argv, &options);

	check_usage(&options, &cli.inputs);
	if (cli.output_path)
		cli_open_output(&cli, OUTPUT_IN_PLACE);
	return cli_finish(&cli, run(&options, &cli));
}
