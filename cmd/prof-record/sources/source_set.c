#include "prof-record/sources/source_set.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/host/thread.h"
#include "prof-record/sources/channel/invitation.h"
#include "prof-record/sources/perf/attributes.h"

enum { MAX_SOURCES = 4 };

struct member {
	struct observation_source *source;
	struct source_setup setup;
	const char *name;
	pthread_t thread;
	int stop;
	bool started;
	atomic_bool ended;
	struct error *error; /* valid once `ended` */
};

struct source_set {
	struct member members[MAX_SOURCES];
	size_t count;
	const struct record_options *options;
	const struct targets *targets;
	struct queue *queue;
	int stop;
};

static struct error *add_source(struct source_set *set, const char *name, source_opener *open)
{
	struct member *member = &set->members[set->count];

	member->name = name;
	member->stop = set->stop;
	member->setup = (struct source_setup){ .options = set->options,
					       .targets = set->targets,
					       .is_first = !set->count,
					       .lane = queue_add_lane(set->queue) };

	struct error *error = open(&member->setup, &member->source);
	if (error)
		queue_reset(set->queue);
	else
		set->count++;
	return error;
}

static struct error *add_ptrace(struct source_set *set, const struct error *perf_denial)
{
	static const char warning[] = "ptrace, which halts running threads and can disturb them";
	struct error *error = add_source(set, "ptrace", ptrace_source_open);

	if (error && perf_denial) {
		/* It would be of no help to say once more that ptrace could be used. */
		if (error->remedy && perf_denial->remedy && !strstr(perf_denial->remedy, "ptrace"))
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
	const struct record_options *options = set->options;
	struct perf_plan plan;

	if (options->backend == BACKEND_PTRACE)
		return add_ptrace(set, NULL);
	if (options->backend == BACKEND_PERF)
		return add_source(set, "perf", perf_source_open);

	AUTO(error) denial = perf_plan_make(options, &plan);

	if (!denial) {
		denial = add_source(set, "perf", perf_source_open);

		/* Polling needs no locked memory or descriptors, and leaves sleepers alone. */
		if (!denial || !(denial->code == ENOMEM ||
				 (denial->code == EMFILE && options->mode == RECORD_WALL)))
			return TAKE(denial);
	}
	return add_ptrace(set, denial);
}

struct error *source_set_open(const struct record_options *options, const struct targets *targets,
			      struct queue *queue, struct source_set **result)
{
	int stop = eventfd(0, EFD_CLOEXEC);

	if (stop < 0)
		return error_system(errno, "cannot make an event descriptor");

	AUTO(source_set) set = memory_allocate(1, sizeof(*set));
	set->options = options;
	set->targets = targets;
	set->queue = queue;
	set->stop = stop;
	if (!record_uses_sampler(options) &&
	    !(options->sampler && sampler_is_loaded(options, targets)))
		TRY(add_backend(set));
	TRY(add_source(set, "channel", channel_source_open));
	*result = TAKE(set);
	return NULL;
}

void source_set_destroy(struct source_set *set)
{
	if (!set)
		return;
	error_destroy(source_set_stop(set));
	while (set->count) {
		struct observation_source *source = set->members[--set->count].source;

		source->destroy(source);
	}
	close(set->stop);
	free(set);
}

static void *run_member(void *argument)
{
	struct member *member = argument;

	member->error = member->source->run(member->source, member->stop);
	member->ended = true;
	lane_advance(member->setup.lane, INT64_MAX);
	return NULL;
}

struct error *source_set_start(struct source_set *set)
{
	for (struct member *member = set->members; member < set->members + set->count; member++) {
		member->setup.started_at = clock_now();
		TRY(thread_start(member->name, run_member, member, &member->thread));
		member->started = true;
	}
	return NULL;
}

bool source_set_is_done(const struct source_set *set)
{
	bool sampling = false;

	for (size_t i = 0; i < set->count; i++) {
		const struct member *member = &set->members[i];

		if (!member->ended)
			sampling |= member->source->backend != NULL;
		else if (member->error)
			return true;
	}
	return !sampling;
}

struct error *source_set_stop(struct source_set *set)
{
	struct error *error = NULL;

	eventfd_write(set->stop, 1);
	for (struct member *member = set->members; member < set->members + set->count; member++) {
		if (member->started)
			pthread_join(member->thread, NULL);
		member->started = false;
		error = error_first(error, TAKE(member->error));
	}
	return error;
}

const struct observation_source *source_set_backend(const struct source_set *set)
{
	return set->members[0].source;
}

void source_set_summarize(const struct source_set *set, const struct totals *totals)
{
	for (size_t i = 0; i < set->count; i++)
		set->members[i].source->summarize(set->members[i].source, totals);
}
