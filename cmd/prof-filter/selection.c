#include "selection.h"

#include <string.h>

struct error *option_ids(UNUSED const struct option_spec *spec, const char *text, void *field)
{
	AUTO_FREE char *copy = text_copy(text);

	for (char *rest = copy; rest;) {
		uint64_t id;

		TRY(parse_count(strsep(&rest, ","), 0, INT32_MAX, &id));
		table_put_number(field, id, 1);
	}
	return NULL;
}

struct error *option_states(UNUSED const struct option_spec *spec, const char *text, void *field)
{
	static const struct option_spec choice = { .argument = "running|runnable|blocked" };
	AUTO_FREE char *copy = text_copy(text);

	for (char *rest = copy; rest;) {
		int index;

		TRY(option_choice(&choice, strsep(&rest, ","), &index));
		*(unsigned *)field |= 1U << (STATE_RUNNING + index);
	}
	return NULL;
}

struct error *option_time_range(UNUSED const struct option_spec *spec, const char *text,
				void *field)
{
	struct time_range *range = field;
	const char *dots = strstr(text, "..");

	if (range->given)
		return error_create("given twice");
	if (!dots)
		return error_create("'%s' is not a range such as 500ms..2s, 10.. or ..1m", text);
	*range = (struct time_range){ true, INT64_MIN, INT64_MAX };
	AUTO_FREE char *from = text_format("%.*s", (int)(dots - text), text);
	const char *before = dots + strlen("..");
	if (*from)
		TRY(parse_duration(from, &range->from));
	if (*before)
		TRY(parse_duration(before, &range->before));
	return range->from <= range->before ? NULL :
					      error_create("'%s' ends before it begins", text);
}

void selection_deinit(struct selection *selection)
{
	table_deinit(&selection->pids);
	table_deinit(&selection->tids);
}

static bool takes_id(const struct table *ids, int32_t id)
{
	return ids->count == 0 || table_get_number(ids, (uint64_t)id);
}

static bool takes_comm(const struct text_list *comms, const char *comm)
{
	for (size_t i = 0; comm && i < comms->count; i++)
		if (!strcmp(comms->items[i], comm))
			return true;
	return comms->count == 0;
}

static bool is_about(const char *condition, const char *key, size_t key_size)
{
	return strcspn(condition, "=") == key_size && !strncmp(condition, key, key_size);
}

/* Whether the labels meet any of the conditions that are about the same key as `one`. */
static bool takes_key(const struct text_list *conditions, const char *one,
		      const struct label_set *set)
{
	size_t key_size = strcspn(one, "=");
	const char *value = NULL;

	for (size_t i = 0; set && i < set->count; i++)
		if (is_about(one, set->labels[i].key, strlen(set->labels[i].key)))
			value = set->labels[i].value;
	for (size_t i = 0; value && i < conditions->count; i++) {
		const char *condition = conditions->items[i];

		if (is_about(condition, one, key_size) &&
		    (!condition[key_size] || !strcmp(condition + key_size + 1, value)))
			return true;
	}
	return false;
}

bool selection_takes_process(const struct selection *selection, const struct process_info *process)
{
	return takes_id(&selection->pids, process->pid);
}

/* How much of a wait, which ends at its time, lies before `limit`. */
static uint64_t weight_before(const struct sample *wait, int64_t limit)
{
	uint64_t after = limit < wait->time ? (uint64_t)wait->time - (uint64_t)limit : 0;

	return wait->weight - MIN(after, wait->weight);
}

static uint64_t count_of_part(const struct sample *wait, uint64_t weight)
{
	return (uint64_t)((unsigned __int128)wait->count * weight / wait->weight);
}

bool time_range_clip(const struct time_range *range, bool weighs_time, struct sample *sample)
{
	if (!weighs_time || !is_long_wait(sample->state, sample->weight))
		return sample->time >= range->from && sample->time < range->before;

	uint64_t first = weight_before(sample, range->from);
	uint64_t last = weight_before(sample, range->before);

	sample->count = count_of_part(sample, last) - count_of_part(sample, first);
	sample->weight = last - first;
	sample->time = MIN(sample->time, range->before);
	return sample->weight > 0;
}

bool selection_takes(const struct selection *selection, const struct sample *sample)
{
	const struct thread *thread = sample->thread;

	if (selection->states && !(selection->states & 1U << sample->state))
		return false;
	for (size_t i = 0; i < selection->labels.count; i++)
		if (!takes_key(&selection->labels, selection->labels.items[i], sample->labels))
			return false;
	return takes_id(&selection->pids, thread_pid_or_tid(thread)) &&
	       takes_id(&selection->tids, thread->tid) &&
	       takes_comm(&selection->comms, thread->comm);
}
