#include "prof-record/output/ledger.h"

#include <stdlib.h>

#include "base/hash.h"
#include "prof-record/target/heap_protocol.h"
#include "stream/catalog.h"

enum { MIN_SWEPT_SITES = 4096 };

struct amount {
	int64_t count;
	int64_t weight;
};

/* The samples that differ in nothing but their amounts. */
struct allocation_site {
	struct sample sample;
	size_t blocks; /* that point to it */
	struct amount held;
	struct amount exited; /* what was held by processes when they exited */
	/* `at_peak` is valid if `peak` numbers the latest peak. Otherwise `held` is its amount. */
	struct amount at_peak;
	uint64_t peak;
	const struct frame *frames[];
};

struct held_block {
	struct allocation_site *site;
	struct amount amount;
};

struct ledger {
	struct model_output input;
	struct model_output *output;
	enum heap_event event;
	struct catalog catalog;
	struct table sites; /* by a hash of their fingerprints */
	size_t sweep_at;    /* so many sites */
	struct table heaps; /* by pid, a table of its held blocks by their numbers */
	struct held_block next;
	int64_t held;
	int64_t most_held;
	uint64_t peak; /* counts the times that more was held than ever before */
};

static struct amount amount_at_peak(const struct ledger *ledger, const struct allocation_site *site)
{
	return site->peak == ledger->peak ? site->at_peak : site->held;
}

static void change_site(struct ledger *ledger, struct allocation_site *site, struct amount change)
{
	site->at_peak = amount_at_peak(ledger, site);
	site->peak = ledger->peak;
	site->held.count += change.count;
	site->held.weight += change.weight;
	ledger->held += change.weight;
	if (ledger->held > ledger->most_held) {
		ledger->most_held = ledger->held;
		ledger->peak++;
	}
}

static void end_block(struct ledger *ledger, struct held_block *block, bool has_exited)
{
	struct allocation_site *site = block->site;

	site->blocks--;
	change_site(ledger, site, (struct amount){ -block->amount.count, -block->amount.weight });
	if (has_exited) {
		site->exited.count += block->amount.count;
		site->exited.weight += block->amount.weight;
	}
	free(block);
}

static void end_heap(struct ledger *ledger, struct table *heap, bool has_exited)
{
	TABLE_FOR_EACH(entry, heap)
		end_block(ledger, entry->pointer, has_exited);
	table_deinit(heap);
	free(heap);
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	TABLE_FOR_EACH(entry, &ledger->heaps)
		end_heap(ledger, entry->pointer, false);
	TABLE_FOR_EACH(entry, &ledger->sites)
		free(entry->pointer);
	table_deinit(&ledger->heaps);
	table_deinit(&ledger->sites);
	catalog_deinit(&ledger->catalog);
	free(ledger);
}

static void copy_sample(struct catalog *catalog, struct allocation_site *site, struct sample sample)
{
	for (size_t i = 0; i < sample.depth; i++)
		site->frames[i] = catalog_frame(catalog, sample.frames[i]);
	sample.frames = site->frames;
	sample.thread = catalog_thread(catalog, sample.thread);
	if (sample.labels)
		sample.labels =
			catalog_labels(catalog, sample.labels->labels, sample.labels->count);
	site->sample = sample;
}

/* Drops the sites that no report can need, and all that only they had in the catalog. */
static void sweep(struct ledger *ledger)
{
	struct catalog old = ledger->catalog;
	SCOPED(table) sites = ledger->sites;

	ledger->catalog = (struct catalog){ 0 };
	ledger->sites = (struct table){ 0 };
	TABLE_FOR_EACH(entry, &sites) {
		struct allocation_site *site = entry->pointer;

		if (site->blocks ||
		    (ledger->event == HEAP_AT_PEAK ? amount_at_peak(ledger, site) : site->exited)
			    .weight) {
			copy_sample(&ledger->catalog, site, site->sample);
			table_put(&ledger->sites, entry->key, site);
		} else {
			free(site);
		}
	}
	catalog_deinit(&old);
	ledger->sweep_at = 2 * ledger->sites.count + MIN_SWEPT_SITES;
}

static void hold_sample(struct ledger *ledger, const struct sample *sample)
{
	uint64_t key = hash_chain(sample->thread->fingerprint,
				  sample->labels ? sample->labels->fingerprint : 0);

	for (size_t i = 0; i < sample->depth; i++)
		key = hash_chain(key, sample->frames[i]->fingerprint);

	struct allocation_site *site = table_get(&ledger->sites, key);

	if (!site) {
		if (ledger->sites.count >= ledger->sweep_at)
			sweep(ledger);
		site = memory_allocate(1, sizeof(*site) + sample->depth * sizeof(*site->frames));
		copy_sample(&ledger->catalog, site, *sample);
		table_put(&ledger->sites, key, site);
	}
	ledger->next = (struct held_block){
		.site = site, .amount = { (int64_t)sample->count, (int64_t)sample->weight }
	};
}

static bool is_of_library(const struct frame *frame)
{
	return frame->module && text_has_prefix(module_name(frame->module), HEAP_LIBRARY);
}

/* A stack ends in the function that has asked for the memory. */
static void take_sample(struct model_output *input, const struct sample *taken, enum gap_cause gap)
{
	struct ledger *ledger = CONTAINER_OF(input, struct ledger, input);
	struct sample sample = *taken;

	while (sample.depth > 1 && is_of_library(sample.frames[sample.depth - 1]))
		sample.depth--;
	if (ledger->event == HEAP_ALLOCATED)
		ledger->output->sample(ledger->output, &sample, gap);
	else
		hold_sample(ledger, &sample);
}

static void take_process(struct model_output *input, const struct process_info *process)
{
	struct model_output *output = CONTAINER_OF(input, struct ledger, input)->output;

	if (output->process)
		output->process(output, process);
}

struct ledger *ledger_create(enum heap_event event, struct model_output **output)
{
	struct ledger *ledger = memory_allocate(1, sizeof(*ledger));

	*ledger = (struct ledger){ .input = { take_sample, take_process },
				   .output = *output,
				   .event = event,
				   .sweep_at = MIN_SWEPT_SITES };
	*output = &ledger->input;
	return ledger;
}

/* Keeps the sample that the model has just made. */
static void add_block(struct ledger *ledger, int32_t pid, uint64_t number)
{
	struct table *heap = table_get(&ledger->heaps, (uint32_t)pid);

	if (!heap) {
		heap = memory_allocate(1, sizeof(*heap));
		table_put(&ledger->heaps, (uint32_t)pid, heap);
	}
	if (table_get(heap, number))
		return;

	struct held_block *block = memory_allocate(1, sizeof(*block));

	*block = ledger->next;
	table_put(heap, number, block);
	block->site->blocks++;
	change_site(ledger, block->site, block->amount);
}

static void release_block(struct ledger *ledger, struct table *heap, struct observed_block release)
{
	struct held_block *block = table_get(heap, release.number);

	if (!block)
		return;
	if (release.released < (uint64_t)block->amount.weight) {
		block->amount.weight -= (int64_t)release.released;
		change_site(ledger, block->site, (struct amount){ 0, -(int64_t)release.released });
	} else {
		table_remove(heap, release.number);
		end_block(ledger, block, false);
	}
}

void ledger_observe(struct ledger *ledger, const struct observation *observation)
{
	struct table *heap = table_get(&ledger->heaps, (uint32_t)observation->pid);
	enum observation_type type = observation->type;
	bool has_exited = type == OBSERVED_EXIT && observation->tid == observation->pid;

	if (type == OBSERVED_SAMPLE && ledger->next.site)
		add_block(ledger, observation->pid, observation->sample.block.number);
	ledger->next.site = NULL;
	if (!heap)
		return;
	if (has_exited || type == OBSERVED_EXEC ||
	    (type == OBSERVED_RELEASE && observation->block.number == ALL_BLOCKS)) {
		table_remove(&ledger->heaps, (uint32_t)observation->pid);
		end_heap(ledger, heap, has_exited);
	} else if (type == OBSERVED_RELEASE) {
		release_block(ledger, heap, observation->block);
	}
}

void ledger_report(struct ledger *ledger, int64_t time, bool is_last)
{
	TABLE_FOR_EACH(entry, &ledger->sites) {
		struct allocation_site *site = entry->pointer;
		struct amount amount =
			ledger->event == HEAP_AT_PEAK ? amount_at_peak(ledger, site) : site->held;
		struct amount exited = is_last && ledger->event == HEAP_AT_END ?
					       site->exited :
					       (struct amount){ 0 };

		site->sample.count = (uint64_t)(amount.count + exited.count);
		site->sample.weight = (uint64_t)(amount.weight + exited.weight);
		site->exited = (struct amount){ 0 };
		site->sample.time = time;
		if (site->sample.weight)
			ledger->output->sample(ledger->output, &site->sample,
					       site->sample.flags & SAMPLE_LOST ? GAP_LOST :
										  GAP_NONE);
	}
	ledger->most_held = ledger->held;
	ledger->peak++;
}
