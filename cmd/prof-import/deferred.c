#include "deferred.h"

enum { MIN_PRUNED_COUNT = 1024 };

void deferred_chains_deinit(struct deferred_chains *deferred)
{
	TABLE_FOR_EACH(entry, &deferred->chains)
		free(entry->pointer);
	table_deinit(&deferred->chains);
	table_deinit(&deferred->exits);
}

void deferred_chains_add(struct deferred_chains *deferred, const struct perf_record *record,
			 struct perf_sample *space)
{
	struct cursor body = record->body;
	uint64_t cookie = cursor_u64(&body);

	space->seen = (struct observed_sample){ .chain = space->chain };
	perf_sample_read_chain(space, &body);
	free(table_get(&deferred->chains, cookie));
	table_put(&deferred->chains, cookie,
		  observation_of_sample(record->time, record->pid, record->tid, &space->seen));
}

void deferred_chains_note_exit(struct deferred_chains *deferred, int32_t tid, int64_t time)
{
	if (time)
		table_put_number(&deferred->exits, (uint32_t)tid, (uint64_t)time);
}

/* A chain is later than all its samples, so those before `time` have served. */
static void prune(struct deferred_chains *deferred, int64_t time)
{
	struct table kept = { 0 };

	TABLE_FOR_EACH(entry, &deferred->chains) {
		struct observation *chain = entry->pointer;

		if (chain->time < time)
			free(chain);
		else
			table_put(&kept, entry->key, chain);
	}
	table_deinit(&deferred->chains);
	deferred->chains = kept;
	deferred->pruned_count = kept.count;
}

static struct observation *join(struct observation *observation, const struct observed_sample *user)
{
	struct observed_sample whole = observation->sample;
	AUTO_FREE uint64_t *chain =
		memory_allocate(whole.kernel_depth + user->user_depth, sizeof(*chain));

	memcpy(chain, whole.chain, whole.kernel_depth * sizeof(*chain));
	memcpy(chain + whole.kernel_depth, user->chain + user->kernel_depth,
	       user->user_depth * sizeof(*chain));
	whole.chain = chain;
	whole.user_depth = user->user_depth;
	AUTO_FREE struct observation *part = observation;

	return observation_with_sample(part, &whole);
}

bool deferred_chains_complete(struct deferred_chains *deferred, struct observation **observation)
{
	const struct observation *given = *observation;

	if (deferred->chains.count > MIN_PRUNED_COUNT + 2 * deferred->pruned_count)
		prune(deferred, given->time);
	if (given->type != OBSERVED_SAMPLE || !given->sample.deferred_cookie)
		return true;

	const struct observation *user =
		table_get(&deferred->chains, given->sample.deferred_cookie);

	if (!user || user->tid != given->tid)
		return (int64_t)table_get_number(&deferred->exits, (uint32_t)given->tid) >
		       given->time;
	*observation = join(*observation, &user->sample);
	return true;
}
