#include "prof-record/host/java_launcher.h"
#include "prof-record/host/signals.h"
#include "prof-record/session.h"
#include "prof-record/sources/channel/invitation.h"
#include "prof-record/sources/heap/request.h"
#include "prof-record/sources/source_set.h"
#include "ptrace/tracer.h"

int main(int argc, char **argv)
{
	struct record_options options;
	struct cli cli = record_options_parse(argc, argv, &options);
	AUTO_FREE const char **command =
		options.command ? java_launcher_add_flags(options.command, options.language) : NULL;
	AUTO(launch) launch = NULL;
	AUTO(signal_watch) signals = NULL;
	struct error *error = invitation_issue(&options);

	if (!error && command && options.heap)
		error = heap_request_issue(&options);
	if (!error && command && !options.replay)
		error = launch_prepare(command, options.trigger ? options.trigger : cli.output_path,
				       source_set_needs_ancestor(&options) ? tracer_fork : NULL,
				       &launch);
	if (!error)
		error = signal_watch_create(&signals);
	if (!error)
		error = session_run(&options, &cli, launch, signal_watch_descriptor(signals));

	/* The stream is closed first, so that its reader need not wait for the command. */
	int status = cli_finish(&cli, error);
	return launch ? launch_finish(launch, status) : status;
}
