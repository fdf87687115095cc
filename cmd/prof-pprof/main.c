#include "base/cli.h"
#include "pprof.h"
#include "profile/summary.h"

static const struct command pprof_command = {
	.name = "prof-pprof",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Write a profile for pprof and the tools that read its format.",
	.output = WRITES_BINARY,
	.reads_profiles = true,
};

int main(int argc, char **argv)
{
	struct cli cli = cli_parse(&pprof_command, argc, argv, NULL);

	AUTO(profile) profile =
		profile_create(PROFILE_COMM | PROFILE_TID | PROFILE_LABELS | PROFILE_STATE, NULL);
	struct error *error = profile_read_inputs(profile, &cli.inputs);
	if (!error) {
		profile_give_hints(profile, NULL, &cli.inputs);
		error = write_pprof(profile, cli.output);
	}
	return cli_finish(&cli, error);
}
