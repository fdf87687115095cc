#include "views.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Each costs a reading of the whole stream. The rest are found in the graph of all processes. */
enum { MAX_PROCESS_GRAPHS = 24 };

static const struct conversion {
	const char *file;
	const char *purpose;
	const char *command[4]; /* and its options; ends with NULL */
} conversions[] = {
	{ FOLDED_FILE, "folded stacks, as text", { "prof-fold" } },
	{ CALLGRIND_FILE, "for KCachegrind", { "prof-callgrind" } },
	{ PPROF_FILE, "for go tool pprof", { "prof-pprof" } },
	{ FLAME_FILE, "the flame graph as a picture", { "prof-flame", "--title=Flame graph" } },
	{ REVERSE_FILE,
	  "the same, from the leaves",
	  { "prof-flame", "--title=Callers", "--reverse" } },
	{ BY_PROCESS_FILE,
	  "the same, split by process",
	  { "prof-flame", "--title=By process", "--by-pid" } },
};

/* The processes that have one pid, and so share a graph. */
struct pid_cost {
	int32_t pid;
	size_t process_count;
	uint64_t weight;
};

static int compare_costs(const void *left, const void *right)
{
	const struct pid_cost *first = left, *second = right;

	return COMPARE(second->weight, first->weight) ?: COMPARE(first->pid, second->pid);
}

/* Lists the pids, the costliest first, in an array that the caller frees. */
static struct pid_cost *rank_pids(const struct profile *profile, size_t *pid_count,
				  size_t *process_count)
{
	LIST_OF(struct pid_cost) costs = { 0 };
	SCOPED(table) indexes = { 0 };
	SCOPED(dictionary) processes = { 0 };

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct thread *thread = profile->stacks.items[i].thread;

		if (thread->pid == UNKNOWN_ID)
			continue;
		size_t index = table_index(&indexes, (uint64_t)thread->pid);
		/* The profile holds each host's name once. */
		union dictionary_value *seen = DICTIONARY_AT(&processes, thread->recording_id,
							     (uintptr_t)thread->host, index);

		if (index >= costs.count)
			*PUSH(&costs) = (struct pid_cost){ .pid = thread->pid };
		costs.items[index].process_count += seen->number++ == 0;
		costs.items[index].weight += profile->stacks.items[i].weight;
	}
	SORT_LIST(&costs, compare_costs);
	*pid_count = costs.count;
	*process_count = processes.entries.count;
	return costs.items;
}

/* `command` is a name and options, and ends with NULL. */
static struct error *convert(const struct report_views *views, const char *const *command,
			     const char *input, const char *output)
{
	SCOPED(arguments) arguments;

	arguments_init(&arguments, command[0], output, true);
	arguments_extend(&arguments, (char *const *)command + 1);
	arguments_add(&arguments, "%s", input);
	return runner_run_captured(views->runner, &arguments, STDOUT_FILENO);
}

static struct error *draw_process(const struct report_views *views, const struct pid_cost *cost,
				  struct arguments *page)
{
	AUTO_FREE char *file = text_format(PROCESS_FILE, cost->pid);
	AUTO_FREE char *pid = text_format("--pid=%d", cost->pid);
	AUTO_FREE char *title = text_format("--title=Process %d", cost->pid);
	const char *selected = folder_scratch(views->folder, "process.samples");
	const char *const filter[] = { "prof-filter", pid, NULL };
	const char *const flame[] = { "prof-flame", title,
				      cost->process_count > 1 ? "--by-pid" : NULL, NULL };

	arguments_add(page, "--link=%s=the graph of one process", file);
	TRY(convert(views, filter, views->stream, selected));
	return convert(views, flame, selected, folder_add(views->folder, file));
}

static void add_page_options(struct arguments *page, const struct report_views *views,
			     size_t process_count)
{
	const struct own_code *own = &views->options->own;

	arguments_extend(page, views->options->for_page.items);
	if (own->added.text)
		arguments_add(page, "--own-module=%s", own->added.text);
	if (own->hidden.text)
		arguments_add(page, "--hide-module=%s", own->hidden.text);
	/* The user has just run this command, so its source may go in from any folder. */
	if (views->options->command)
		arguments_add(page, "--source-dir=/");
	if (process_count > 1)
		arguments_add(page, "--fact=Processes=%zu", process_count);
	if (views->command_status)
		arguments_add(page, "--fact=Exit status=%d", views->command_status);
	arguments_add(page,
		      "--link=" STREAM_FILE "=every sample, for prof-top and the other commands");
}

static struct error *write_index(const struct report_views *views, const struct arguments *page)
{
	const char *path = folder_add(views->folder, INDEX_FILE);
	AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	/* prof-html writes at an offset, so that the longer INDEX_START can replace its doctype. */
	if (file < 0 || lseek(file, sizeof(INDEX_START) - sizeof(DOCTYPE), SEEK_SET) < 0)
		return error_system(errno, "cannot write %s", path);
	TRY(runner_run_captured(views->runner, page, file));
	if (pwrite(file, INDEX_START, strlen(INDEX_START), 0) < 0)
		return error_system(errno, "cannot write %s", path);
	return NULL;
}

struct error *write_views(const struct report_views *views)
{
	size_t pid_count, process_count;
	AUTO_FREE struct pid_cost *pids = rank_pids(views->profile, &pid_count, &process_count);
	SCOPED(arguments) page;

	arguments_init(&page, "prof-html", "-", true);
	add_page_options(&page, views, process_count);
	for (size_t i = 0; i < COUNT_OF(conversions); i++) {
		const struct conversion *conversion = &conversions[i];

		if (process_count < 2 && !strcmp(conversion->file, BY_PROCESS_FILE))
			continue;
		arguments_add(&page, "--link=%s=%s", conversion->file, conversion->purpose);
		TRY(convert(views, conversion->command, views->stream,
			    folder_add(views->folder, conversion->file)));
	}
	for (size_t i = 0; process_count > 1 && i < MIN(pid_count, MAX_PROCESS_GRAPHS); i++)
		TRY(draw_process(views, &pids[i], &page));
	arguments_add(&page, "%s", views->stream);
	return write_index(views, &page);
}
