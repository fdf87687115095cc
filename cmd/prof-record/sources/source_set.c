#include "prof-record/sources/source_set.h"

#include <errno.h>

#include "host/live.h"
#include "host/permissions.h"
#include "prof-record/sources/perf/attributes.h"

static struct error *add_source(struct source_set *set, source_opener *open)
{
	struct source_setup *setup = &set->setups[set->count];
	struct error *error = open(setup, &set->sources[set->count]);

	if (error)
		queue_clear(setup->queue);
	else
		set->count++;
	return error;
}

static struct error *add_ptrace(struct source_set *set, const struct error *perf_denial)
{
	static const char warning[] =
		"ptrace, which halts running threads; a set-user-ID program that one executes just then gets no privilege";
	struct error *error = add_source(set, ptrace_source_open);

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

static struct error *add_backend(struct source_set *set)
{
	const struct record_options *options = set->setups[0].options;
	struct perf_plan plan;

	if (options->heap)
		return add_source(set, heap_source_open);
	if (options->backend == BACKEND_PTRACE)
		return add_ptrace(set, NULL);
	if (options->backend == BACKEND_PERF)
		return add_source(set, perf_source_open);

	AUTO(error) denial = perf_plan_make(set->setups[0].host, options, false, &plan);

	if (!denial) {
		denial = add_source(set, perf_source_open);

		/* Polling needs no locked memory or descriptors, and leaves sleepers alone. */
		if (!denial || !(denial->code == ENOMEM ||
				 (denial->code == EMFILE && options->mode == RECORD_WALL)))
			return TAKE(denial);
	}
	return add_ptrace(set, denial);
}

bool source_set_needs_ancestor(const struct record_options *options)
{
	if (!permission_needs_ancestor() || options->backend == BACKEND_PERF)
		return false;

	AUTO(error) denial = perf_plan_make(live_host(), options, false, &(struct perf_plan){ 0 });

	return denial || options->backend == BACKEND_PTRACE;
}

struct error *source_set_open(struct source_set *set, struct source_setup setup)
{
	for (size_t i = 0; i < MAX_SOURCES; i++) {
		set->setups[i] = setup;
		set->setups[i].is_first = i == 0;
	}
	if (!setup.options->sampler)
		TRY(add_backend(set));
	return add_source(set, channel_source_open);
}

void source_set_deinit(struct source_set *set)
{
	while (set->count) {
		struct observation_source *source = set->sources[--set->count];

		source->destroy(source);
	}
}

void source_set_summarize(const struct source_set *set, const struct totals *totals)
{
	for (size_t i = 0; i < set->count; i++)
		set->sources[i]->summarize(set->sources[i], totals);
}
