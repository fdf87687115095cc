#include "index.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const char *purpose_of(const char *file)
{
	static const char *const purposes[][2] = {
		{ STREAM_FILE, "every sample, for prof-top and the other commands" },
		{ FOLDED_FILE, "folded stacks, as text" },
		{ CALLGRIND_FILE, "for KCachegrind" },
		{ PPROF_FILE, "for go tool pprof" },
		{ FLAME_FILE, "the flame graph as a picture" },
		{ REVERSE_FILE, "the same, from the leaves" },
		{ BY_PROCESS_FILE, "the same, with a tower for each process" },
	};

	for (size_t i = 0; i < COUNT_OF(purposes); i++)
		if (!strcmp(file, purposes[i][0]))
			return purposes[i][1];
	return "the graph of one process";
}

static void add_page_options(struct arguments *arguments, const struct index_contents *contents,
			     const struct report_folder *folder)
{
	const struct own_code *own = &contents->options->own;

	arguments_extend(arguments, contents->options->for_page.items);
	if (own->added.text)
		arguments_add(arguments, "--own-module=%s", own->added.text);
	if (own->hidden.text)
		arguments_add(arguments, "--hide-module=%s", own->hidden.text);
	/* The user's own command is no stranger's profile: its source may lie anywhere. */
	if (contents->options->command)
		arguments_add(arguments, "--source-dir=/");
	if (contents->process_count > 1)
		arguments_add(arguments, "--fact=Processes=%zu", contents->process_count);
	if (contents->command_status)
		arguments_add(arguments, "--fact=Exit status=%d", contents->command_status);
	for (size_t i = 0; i < folder->names.count; i++)
		arguments_add(arguments, "--link=%s=%s", folder->names.items[i],
			      purpose_of(folder->names.items[i]));
}

struct error *write_index(const struct index_contents *contents, struct report_folder *folder,
			  struct runner *runner)
{
	SCOPED(arguments) arguments;

	arguments_init(&arguments, "prof-html");
	add_page_options(&arguments, contents, folder);
	arguments_add(&arguments, "%s", contents->stream);

	const char *path = folder_add(folder, INDEX_FILE);
	AUTO_CLOSE int page = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	/* prof-html writes at an offset, so that the longer INDEX_START can replace its doctype. */
	if (page < 0 || lseek(page, sizeof(INDEX_START) - sizeof(DOCTYPE), SEEK_SET) < 0)
		return error_system(errno, "cannot write %s", path);
	TRY(runner_run_captured(runner, &arguments, page));
	if (pwrite(page, INDEX_START, strlen(INDEX_START), 0) < 0)
		return error_system(errno, "cannot write %s", path);
	return NULL;
}
