/* Chooses the source that takes the samples, and says why if it has to fall back to ptrace. */
#include <errno.h>

#include "host/live.h"
#include "host/permissions.h"
#include "prof-record/sources/perf/attributes.h"
#include "prof-record/sources/source.h"

static struct error *open_ptrace(const struct source_setup *setup, const struct error *perf_denial,
				 struct observation_source **result)
{
	static const char warning[] =
		"ptrace, which halts running threads; a set-user-ID program that one executes just then gets no privilege";
	struct error *error = ptrace_source_open(setup, result);

	if (error && perf_denial) {
		if (error->remedy && perf_denial->remedy)
			error = error_advise(error, "%s For perf events: %s", error->remedy,
					     perf_denial->remedy);
		return error_wrap(error, "%s; and with ptrace", perf_denial->message);
	}
	if (error)
		return error;
	if (perf_denial)
		cli_notice("%s; using %s", perf_denial->message, warning);
	else
		cli_notice("using %s", warning);
	return NULL;
}

struct error *backend_open(const struct source_setup *setup, struct observation_source **result)
{
	const struct record_options *options = setup->options;
	struct perf_plan plan;

	if (options->heap)
		return heap_source_open(setup, result);
	if (options->backend == BACKEND_PTRACE)
		return open_ptrace(setup, NULL, result);
	if (options->backend == BACKEND_PERF)
		return perf_source_open(setup, result);

	AUTO(error) denial = perf_plan_make(setup->host, options, false, &plan);

	if (!denial) {
		denial = perf_source_open(setup, result);

		/* Polling needs no locked memory or descriptors, and leaves sleepers alone. */
		if (!denial || !(denial->code == ENOMEM ||
				 (denial->code == EMFILE && options->mode == RECORD_WALL)))
			return TAKE(denial);
		queue_clear(setup->queue);
	}
	return open_ptrace(setup, denial, result);
}

bool backend_needs_ancestor(const struct record_options *options)
{
	if (!permission_needs_ancestor() || options->backend == BACKEND_PERF)
		return false;

	AUTO(error) denial = perf_plan_make(live_host(), options, false, &(struct perf_plan){ 0 });

	return denial || options->backend == BACKEND_PTRACE;
}
