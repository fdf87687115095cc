#include "prof-record/host/programs.h"
#include "prof-record/session.h"
#include "prof-record/sources/channel/invitation.h"
#include "prof-record/sources/heap/request.h"
#include "prof-record/sources/source.h"

int main(int argc, char **argv)
{
	struct record_options options;
	struct cli cli = record_options_parse(argc, argv, &options);
	AUTO_FREE const char **command =
		options.command ? command_add_java_flags(options.command, options.language) : NULL;
	struct launch launch = { .descriptor = -1 };
	struct error *error = invitation_issue(&options);

	if (!error && command && options.heap)
		error = heap_request_issue(&options);
	if (!error && command && !options.replay)
		error = launch_prepare(&launch, command, options.trigger ?: cli.output_path,
				       backend_needs_ancestor(&options));
	if (!error)
		error = session_run(&options, &cli, &launch);

	/* The stream is closed first, so that its reader need not wait for the command. */
	return launch_finish(&launch, cli_finish(&cli, error));
}
