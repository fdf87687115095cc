#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "addresses.h"
#include "base/cli.h"
#include "filter.h"

struct symbolize_options {
	struct search_paths paths;
	bool no_inline;
	bool no_cache;
	bool verbose;
	const char *exe;
	bool implied;
};

#define FIELD(name) offsetof(struct symbolize_options, name)
#define IMPLIED "accepted for callers of addr2line; --exe implies it"

static const struct option_spec symbolize_option_specs[] = {
	{ "debug-dir", 0, "DIR", option_list, FIELD(paths.debug_folders),
	  .help = "look for debug files in DIR too; may be repeated" },
	{ "sysroot", 0, "DIR", option_text, FIELD(paths.sysroot),
	  .help = "look for recorded paths under DIR first" },
	{ "no-inline", 0, NULL, option_flag, FIELD(no_inline),
	  .help = "leave out functions that were inlined" },
	{ "no-cache", 0, NULL, option_flag, FIELD(no_cache),
	  .help = "neither read nor write the cache" },
	{ "verbose", 'v', NULL, option_flag, FIELD(verbose),
	  .help = "list every module that lacks symbols, and why" },
	{ "exe", 'e', "FILE", option_text, FIELD(exe),
	  .help = "read addresses in FILE, and answer as addr2line -a -f -i -C" },
	{ "addresses", 'a', NULL, option_flag, FIELD(implied), .help = IMPLIED },
	{ "functions", 'f', NULL, option_flag, FIELD(implied), .help = IMPLIED },
	{ "inlines", 'i', NULL, option_flag, FIELD(implied), .help = IMPLIED },
	{ "demangle", 'C', NULL, option_flag, FIELD(implied), .help = IMPLIED },
	{ 0 },
};

static const struct command symbolize_command = {
	.name = "prof-symbolize",
	.usage = "[OPTION]... [FILE]...\n--exe FILE [OPTION]... [ADDRESS]...",
	.summary = "Add function names, files, lines and inlined frames to a stream.",
	.options = symbolize_option_specs,
	.options_size = sizeof(struct symbolize_options),
	.output = OPENS_OWN_OUTPUT,
	.reads_profiles = true,
};

/* Only a warning: stopping here would lose a recording that is being piped in. */
static void check_folder(const char *option, const char *path)
{
	AUTO_FREE char *inside = text_format("%s/.", path);

	if (access(inside, X_OK) != 0)
		cli_notice("warning: %s %s: %s", option, path, strerror(errno));
}

static void check_folders(const struct search_paths *paths)
{
	for (size_t i = 0; i < paths->debug_folders.count; i++)
		check_folder("--debug-dir", paths->debug_folders.items[i]);
	if (paths->sysroot)
		check_folder("--sysroot", paths->sysroot);
}

static struct error *filter(struct cli *cli, struct symbolizer *symbolizer,
			    const struct symbolize_options *options)
{
	SCOPED(summary) summary = { 0 };
	SCOPED(frame_lookup) lookup = { symbolizer, &summary, .keeps_inlined = !options->no_inline,
					.late_maps.inputs = &cli->inputs };

	TRY(symbolize_stream(&cli->inputs, &lookup, cli->output, &summary.totals));
	if (!cli->quiet)
		summary_print(&summary, &options->paths, options->verbose);
	return NULL;
}

int main(int argc, char **argv)
{
	struct symbolize_options options;
	struct cli cli = cli_parse(&symbolize_command, argc, argv, &options);

	check_folders(&options.paths);
	/* Files are known to be under the sysroot by their real paths. */
	AUTO_FREE char *sysroot =
		options.paths.sysroot ? realpath(options.paths.sysroot, NULL) : NULL;

	options.paths.sysroot = sysroot;
	cli_open_output(&cli, options.exe ? 0 : OUTPUT_BINARY | OUTPUT_PRIVATE);
	AUTO(symbolizer) symbolizer = symbolizer_create(&options.paths, !options.no_cache);
	const struct address_job job = { options.exe, !options.no_inline, symbolizer, cli.output };

	return cli_finish(&cli, options.exe ? symbolize_addresses(&job, &cli.inputs) :
					      filter(&cli, symbolizer, &options));
}
