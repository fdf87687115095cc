#include "prof-record/host/targets.h"

#include <errno.h>

enum { MAX_COMM_LENGTH = 15 };

static void add_once(struct id_list *pids, int32_t pid)
{
	if (!id_list_has(pids, pid))
		*PUSH(pids) = pid;
}

static struct error *add_numbered(struct host *host, struct id_list *pids, const char *text)
{
	uint64_t id = 0;

	TRY(error_advise(error_wrap(parse_count(text, 1, INT32_MAX, &id), "-p"),
			 "Give process ids with commas between them, or a name with -n."));

	/* A thread's id stands for its process. */
	int32_t pid = (int32_t)procfs_read_field(host, (int32_t)id, "Tgid");
	if (pid <= 0)
		return error_advise(error_create("cannot record process %s: no such process", text),
				    "Look its id up with ps or pgrep, or give its name with -n.");
	if (!procfs_live_thread(host, pid))
		return error_advise(error_create("cannot record process %s: it has exited", text),
				    "To record a short run, launch it: prof-record -- COMMAND");
	if (pid == host->own_pid)
		return error_advise(error_create("cannot record process %d: it is this one", pid),
				    "Start a second recorder to record the first.");
	add_once(pids, pid);
	return NULL;
}

static struct error *add_all_numbered(struct host *host, struct id_list *pids, const char *list)
{
	AUTO_FREE char *copy = text_copy(list);

	for (char *rest = copy; rest;)
		TRY(add_numbered(host, pids, strsep(&rest, ",")));
	return NULL;
}

/* The program is the first word of its command line, or the second if it is a script. */
static bool was_started_as(struct host *host, int32_t pid, const char *name)
{
	SCOPED(buffer) text = { 0 };

	procfs_read(host, &text, "/proc/%d/cmdline", pid);

	struct cursor words = cursor_over(text.bytes, text.size);
	const char *program = cursor_string(&words);
	return !strcmp(text_basename(program), name) ||
	       !strcmp(text_basename(cursor_string(&words)), name);
}

static bool has_name(struct host *host, int32_t pid, const char *name)
{
	struct task_status status;

	if (!procfs_read_status(host, pid, pid, &status))
		return false;
	if (!strcmp(status.comm, name))
		return true;
	/* The kernel keeps only the start of a long name. */
	return strlen(name) > MAX_COMM_LENGTH && !strncmp(status.comm, name, MAX_COMM_LENGTH) &&
	       was_started_as(host, pid, name);
}

static struct error *add_named(struct host *host, struct id_list *pids, const char *name)
{
	SCOPED(id_list) all = { 0 };
	bool found = false;

	procfs_list_processes(host, &all);
	for (size_t i = 0; i < all.count; i++) {
		int32_t pid = all.items[i];

		if (pid != host->own_pid && has_name(host, pid, name) &&
		    procfs_live_thread(host, pid)) {
			add_once(pids, pid);
			found = true;
		}
	}
	if (found)
		return NULL;
	return error_advise(error_create("cannot record '%s': no process has that name", name),
			    "The name must match exactly; 'ps -e' lists them.");
}

struct error *targets_find(const struct record_options *options, struct targets *targets)
{
	for (size_t i = 0; i < options->pids.count; i++)
		TRY(add_all_numbered(targets->host, &targets->pids, options->pids.items[i]));
	targets->required = targets->pids.count;
	for (size_t i = 0; i < options->names.count; i++)
		TRY(add_named(targets->host, &targets->pids, options->names.items[i]));
	return NULL;
}

struct error *targets_find_again(const struct record_options *options, struct targets *targets)
{
	AUTO(error) absence = NULL;

	targets->pids.count = targets->required;
	for (size_t i = 0; i < options->names.count; i++)
		absence = error_first(
			absence, add_named(targets->host, &targets->pids, options->names.items[i]));
	return targets->pids.count ? NULL : TAKE(absence);
}

bool targets_may_return(const struct record_options *options, struct targets *targets)
{
	targets->pids.count = targets->required;
	procfs_keep_live(targets->host, &targets->pids);
	targets->required = targets->pids.count;
	return targets->required || options->names.count || record_is_machine_wide(options);
}

/* Notes the parent of every process, but for this one and for those in `known` or `listed`. */
static void read_parents(struct host *host, const struct table *known, struct table *listed,
			 struct table *parents)
{
	SCOPED(id_list) all = { 0 };
	SCOPED(table) earlier = *listed;

	*listed = (struct table){ 0 };

	procfs_list_processes(host, &all);
	for (size_t i = 0; i < all.count; i++) {
		int32_t pid = all.items[i];
		struct task_status status;

		table_put_number(listed, (uint64_t)pid, true);
		if (!table_get_number(&earlier, (uint64_t)pid) &&
		    !table_get_number(known, (uint64_t)pid) && pid != host->own_pid &&
		    procfs_read_status(host, pid, pid, &status) && status.parent > 0)
			table_put_number(parents, (uint64_t)pid, (uint64_t)status.parent);
	}
}

void targets_add_new_descendants(struct host *host, struct id_list *pids, struct table *listed)
{
	SCOPED(table) known = { 0 };
	SCOPED(table) parents = { 0 };

	for (size_t i = 0; i < pids->count; i++)
		table_put_number(&known, (uint64_t)pids->items[i], true);
	read_parents(host, &known, listed, &parents);
	for (size_t before = 0; before < pids->count;) {
		before = pids->count;
		TABLE_FOR_EACH(entry, &parents) {
			if (table_get_number(&known, entry->number) &&
			    !table_get_number(&known, entry->key)) {
				table_put_number(&known, entry->key, true);
				*PUSH(pids) = (int32_t)entry->key;
			}
		}
	}
}

struct error *targets_attach(const struct targets *targets, int passes,
			     struct error *(*attach)(void *context, int32_t pid), void *context)
{
	SCOPED(id_list) pids = { 0 };
	SCOPED(id_list) refused = { 0 };
	SCOPED(buffer) names = { 0 };
	AUTO(error) refusal = NULL;

	for (size_t i = 0; i < targets->pids.count; i++)
		*PUSH(&pids) = targets->pids.items[i];

	while (passes-- > 0) {
		SCOPED(table) listed = { 0 };

		if (!targets->held)
			targets_add_new_descendants(targets->host, &pids, &listed);
		for (size_t i = 0; i < pids.count; i++) {
			int32_t pid = pids.items[i];
			struct error *error =
				id_list_has(&refused, pid) ? NULL : attach(context, pid);

			if (!error)
				continue;
			if (i < targets->required || error->code != EACCES)
				return error;
			*PUSH(&refused) = pid;
			buffer_printf(&names, " %d", pid);
			refusal = error_first(refusal, error);
		}
	}
	if (refusal && refused.count == pids.count)
		return TAKE(refusal);
	if (refusal)
		cli_notice("left out for want of permission: process%s", buffer_text(&names));
	return NULL;
}
