#include "gate/gate.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "formats/input.h"
#include "gate/compare.h"
#include "gate/evidence.h"
#include "gate/noise.h"
#include "stream/memory_events.h"

void gate_init(struct gate *gate, const struct gate_method *method)
{
	*gate = (struct gate){ *method, .result = { .set = &gate->set, .method = &gate->method } };
	run_set_init(&gate->set);
}

void gate_deinit(struct gate *gate)
{
	gate_result_deinit(&gate->result);
	run_set_deinit(&gate->set);
	function_matcher_deinit(&gate->matcher);
	for (size_t i = 0; i < gate->waiting.count; i++)
		packed_run_deinit(&gate->waiting.items[i]);
	free(gate->waiting.items);
	catalog_deinit(&gate->catalog);
}

/* Sets `*scale` to what turns the profile's weights into the unit of the run set. */
static struct error *admit_unit(struct gate *gate, const char *path, struct header header,
				double *scale)
{
	bool counts_only = !strcmp(header.unit, UNIT_SAMPLES);

	*scale = counts_only && gate->rate ? (double)SECOND / (double)gate->rate : 1;
	if (counts_only && !gate->rate && gate->needs_time)
		return error_advise(error_create("it holds numbers of samples, and no times"),
				    "Give its sampling rate with --rate, or compare with --share.");
	if (counts_only && !gate->rate)
		gate->result.counts_path = catalog_text(&gate->catalog, path);
	/* Shares of samples stand for shares of time, at whatever rate they were taken. */
	if (counts_only)
		header.unit = UNIT_NANOSECONDS;
	if (!gate->first_path) {
		gate->first = catalog_header(&gate->catalog, &header);
		gate->first_path = catalog_text(&gate->catalog, path);
		gate->result.unit = gate->first.unit;
		gate->result.weighs_bytes = header_weighs_bytes(&header);
	}
	if (gate->result.counts_path && strcmp(gate->first.unit, header.unit) != 0)
		return error_advise(
			error_create("cannot compare %s with the numbers of samples in %s",
				     counts_only ? gate->first.unit : header.unit,
				     gate->result.counts_path),
			"Give the recordings themselves.");
	TRY(error_advise(error_wrap(header_check_alike(&gate->first, &header),
				    "cannot be compared with %s", gate->first_path),
			 "Record all runs with the same mode and event."));
	if (gate->first.mode == MODE_UNKNOWN)
		gate->first.mode = header.mode;
	return NULL;
}

static struct error *check_symbols(const struct run_facts *facts)
{
	if (facts->nameless <= facts->named)
		return NULL;
	return error_advise(error_create("it has no symbols for %.0f%% of its stacks",
					 100 * facts->nameless / (facts->nameless + facts->named)),
			    "Pass it through prof-symbolize, and do not strip the program.");
}

/* Takes the stacks of `packed` over, unless they weigh nothing. */
static struct error *add_run(struct gate *gate, enum side side, const char *path,
			     struct packed_run *packed)
{
	const struct profile *profile = packed->profile;

	packed_run_finish(packed, &gate->matcher, side);
	run_checks_add_run(&gate->checks, &gate->result, path, packed);
	if (profile->totals.weight == 0)
		return NULL;
	TRY(error_wrap(admit_unit(gate, path, profile->header, &packed->scale), "%s", path));
	TRY(error_wrap(check_symbols(&packed->facts), "%s", path));

	struct run *run = run_set_add_run(&gate->set, side);

	run->samples = (double)profile->totals.samples;
	/* A block of several periods is sure to be sampled, so it counts as that many samples. */
	if (memory_event_of(&profile->header))
		run->samples = fmax(run->samples, round(packed->facts.periods));
	run_checks_describe(run, &gate->result, path, packed);
	profile_destroy(TAKE(packed->profile));
	*PUSH(&gate->waiting) = *packed;
	*packed = (struct packed_run){ 0 };
	return NULL;
}

static struct error *read_events(struct packed_run *packed, struct inputs *inputs)
{
	AUTO(reader) reader = input_open(inputs, NULL);
	struct event event;

	do {
		TRY(reader_next(reader, &event));
		TRY(packed_run_add(packed, &event));
	} while (event.type != EVENT_DONE);
	return NULL;
}

static struct error *read_run(struct gate *gate, enum side side, const char *path,
			      struct inputs inputs)
{
	SCOPED(packed_run) packed;

	packed_run_init(&packed);
	inputs.paths = (char **)&path;
	inputs.count = 1;
	AUTO(error) error = read_events(&packed, &inputs);

	error_destroy(inputs.partial);
	if (error && error->code != ENODATA)
		return TAKE(error);
	return add_run(gate, side, strcmp(path, "-") != 0 ? path : "standard input", &packed);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct error *gate_read_side(struct gate *gate, enum side side, const char *path,
			     const struct inputs *inputs)
{
	if (!is_folder(path))
		return read_run(gate, side, path, *inputs);

	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_visible, versionsort);
	struct error *error = count < 0 ? error_system(errno, "cannot read %s", path) : NULL;
	bool has_files = false;

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *file = text_format("%s/%s", path, entries[i]->d_name);

		if (!error && !is_folder(file)) {
			error = read_run(gate, side, file, *inputs);
			has_files = true;
		}
		free(entries[i]);
	}
	if (!has_files) {
		result_doubt(&gate->result, "%s holds no run: put a profile in it for each.", path);
		gate->result.unsound = true;
	}
	return error;
}

void gate_conclude(struct gate *gate)
{
	/* Only some recordings have a wait's kernel frames, but only states tell what is a wait. */
	bool trims_waits = true;

	for (size_t i = 0; i < gate->waiting.count; i++)
		trims_waits &= gate->waiting.items[i].facts.has_states;
	for (size_t i = 0; i < gate->waiting.count; i++) {
		packed_run_place(&gate->waiting.items[i], &gate->matcher, &gate->set, trims_waits,
				 &gate->set.runs.items[i]);
		packed_run_deinit(&gate->waiting.items[i]);
	}
	/* The tree is complete, and the comparison needs the room. */
	table_deinit(&gate->set.branches);
	noise_drop_outliers(&gate->set, &gate->result);
	if (gate->set.run_counts[BASE] && gate->set.run_counts[NEW])
		compare_sides(&gate->result);
	run_checks_conclude(&gate->checks, &gate->result);
	check_evidence(&gate->result);
}

static struct error *add_profile(struct gate *gate, enum side side, const struct profile *profile)
{
	AUTO_FREE const struct location **path = memory_allocate(MAX_STACK_DEPTH, sizeof(*path));
	AUTO_FREE const struct frame **frames = memory_allocate(MAX_STACK_DEPTH, sizeof(*frames));
	SCOPED(packed_run) packed;

	packed_run_init(&packed);
	TRY(packed_run_add(&packed, &(struct event){ EVENT_BEGIN, .header = &profile->header }));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		const struct sample sample = { .thread = stack->thread,
					       .frames = frames,
					       .depth = stack_path(stack, path),
					       .count = stack->count,
					       .weight = stack->weight,
					       .state = stack->state,
					       .flags = stack->flags };

		for (size_t depth = 0; depth < sample.depth; depth++)
			frames[depth] = path[depth]->frame;
		TRY(packed_run_add(&packed, &(struct event){ EVENT_SAMPLE, .sample = sample }));
	}
	packed.profile->partial = profile->partial;
	return add_run(gate, side, side == BASE ? "The base" : "The new profile", &packed);
}

struct error *gate_compare_profiles(struct gate *gate, const struct profile *base,
				    const struct profile *new, bool shares)
{
	const struct gate_method method = { .shares = shares,
					    .threshold = GATE_THRESHOLD / 100.0,
					    .floor = GATE_FLOOR / 100.0,
					    .noise = GATE_NOISE / 100.0 };

	gate_init(gate, &method);
	gate->needs_time = !shares;
	TRY(add_profile(gate, BASE, base));
	TRY(add_profile(gate, NEW, new));
	gate_conclude(gate);
	return NULL;
}
