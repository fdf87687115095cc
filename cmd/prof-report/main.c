#include "report.h"

int main(int argc, char **argv)
{
	SCOPED(report_options) options;
	struct cli cli = report_options_parse(argc, argv, &options);
	struct runner runner;
	int status = EXIT_DONE;

	runner_init(&runner);
	int trouble = cli_finish(&cli, make_report(&options, &runner, &status));
	runner_finish(&runner);
	return trouble ? trouble : status;
}
