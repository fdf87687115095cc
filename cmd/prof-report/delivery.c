#include "delivery.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* An archive may have been passed on or kept on purpose, so none is ever replaced. */
static char *free_archive_name(const char *path)
{
	char *name = text_format("%s.tar.gz", path);

	for (unsigned number = 2; faccessat(AT_FDCWD, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
	     number++) {
		free(name);
		name = text_format("%s-%u.tar.gz", path, number);
	}
	return name;
}

/* `path` is the folder's absolute one. Whatever else lies in the folder stays out. */
static struct error *pack(const struct report_folder *folder, const char *path,
			  struct runner *runner)
{
	AUTO_FREE char *archive = free_archive_name(path);
	SCOPED(arguments) arguments = { 0 };
	AUTO(output) output = NULL;
	const char *name = text_basename(path);

	arguments_add(&arguments, "tar");
	arguments_add(&arguments, "-czf-");
	arguments_add(&arguments, "-C%.*s", (int)(name - path), path);
	arguments_add(&arguments, "--");
	for (size_t i = 0; i < folder->names.count; i++)
		arguments_add(&arguments, "%s/%s", name, folder->names.items[i]);
	TRY(output_open(archive, OUTPUT_BINARY | OUTPUT_PRIVATE, &output));
	TRY(runner_run_captured(runner, &arguments, output->descriptor));
	TRY(output_commit(output));
	cli_notice("packed into %s", archive);
	return NULL;
}

static void show(const char *path, bool in_kcachegrind, const struct runner *runner)
{
	AUTO_FREE char *file =
		text_format("%s/%s", path, in_kcachegrind ? CALLGRIND_FILE : INDEX_FILE);
	struct error *error =
		runner_detach(runner, in_kcachegrind ? "kcachegrind" : "xdg-open", file);

	if (error)
		cli_report(error_wrap(error, "warning"));
}

struct error *deliver_report(const struct report_folder *folder,
			     const struct report_options *options, struct runner *runner)
{
	AUTO_FREE char *path = realpath(folder->path, NULL);

	if (!path)
		return error_system(errno, "cannot find %s", folder->path);
	cli_notice("the report is in %s/" INDEX_FILE, path);
	if (options->archive)
		TRY(pack(folder, path, runner));
	if (options->open || options->kcachegrind)
		show(path, options->kcachegrind, runner);
	return NULL;
}
