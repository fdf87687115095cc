#include "gate/gate.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "formats/input.h"
#include "gate/compare.h"
#include "gate/evidence.h"
#include "gate/noise.h"
#include "stream/memory_events.h"

struct gate *gate_create(const struct gate_method *method)
{
	struct gate *gate = memory_allocate(1, sizeof(*gate));

	gate->method = *method;
	gate->set = run_set_create();
	gate->result = (struct gate_result){ .set = gate->set, .method = &gate->method };
	return gate;
}

void gate_destroy(struct gate *gate)
{
	if (!gate)
		return;
	gate_result_deinit(&gate->result);
	run_set_destroy(gate->set);
	function_matcher_deinit(&gate->matcher);
	for (size_t i = 0; i < gate->waiting.count; i++)
		run_stacks_deinit(&gate->waiting.items[i]);
	free(gate->waiting.items);
	catalog_deinit(&gate->catalog);
	free(gate);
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
	/* Shares of samples stand for shares of time, at whatever rate they were taken. */
	if (counts_only)
		header.unit = UNIT_NANOSECONDS;
	if (!gate->first_path) {
		gate->first = catalog_header(&gate->catalog, &header);
		gate->first_path = catalog_text(&gate->catalog, path);
		gate->result.unit = gate->first.unit;
		gate->result.weighs_bytes = header_weighs_bytes(&header);
	}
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

static struct error *add_run(struct gate *gate, enum side side, const char *path,
			     struct run_builder *builder)
{
	const struct run_facts *facts = run_builder_finish(builder, &gate->matcher, side);
	double scale;

	run_checks_add_run(&gate->checks, &gate->result, path, facts);
	if (facts->totals.weight == 0)
		return NULL;
	TRY(error_wrap(admit_unit(gate, path, facts->header, &scale), "%s", path));
	TRY(error_wrap(check_symbols(facts), "%s", path));

	struct run *run = run_set_add_run(gate->set, side);
	struct run_stacks *stacks = PUSH(&gate->waiting);

	run->samples = (double)facts->totals.samples;
	/* The size of a large block is no matter of chance, so it is worth a sample a period. */
	if (memory_event_of(&facts->header) && facts->header.period)
		run->samples = fmax(run->samples, round((double)facts->totals.weight /
							(double)facts->header.period));
	run_checks_describe(run, &gate->result, path, facts);
	*stacks = run_builder_take_stacks(builder);
	stacks->scale = scale;
	return NULL;
}

static struct error *read_events(struct run_builder *builder, struct inputs *inputs)
{
	AUTO(reader) reader = input_open(inputs, NULL);
	SCOPED(snapshot_check) snapshots = { 0 };
	struct event event;

	do {
		TRY(reader_next(reader, &event));
		TRY(snapshot_check_add(&snapshots, &event));
		TRY(run_builder_add(builder, &event));
	} while (event.type != EVENT_DONE);
	return NULL;
}

struct error *gate_read_run(struct gate *gate, enum side side, struct inputs *inputs)
{
	AUTO(run_builder) builder = run_builder_create();
	AUTO(error) error = read_events(builder, inputs);
	const char *path = inputs->paths[0];

	if (error && error->code != ENODATA)
		return TAKE(error);
	return add_run(gate, side, strcmp(path, "-") != 0 ? path : "standard input", builder);
}

void gate_conclude(struct gate *gate)
{
	for (size_t i = 0; i < gate->waiting.count; i++) {
		run_stacks_place(&gate->waiting.items[i], &gate->matcher, gate->set,
				 &gate->set->runs.items[i]);
		run_stacks_deinit(&gate->waiting.items[i]);
	}
	run_set_close(gate->set);
	noise_drop_outliers(gate->set, &gate->result);
	if (gate->set->run_counts[BASE] && gate->set->run_counts[NEW])
		compare_sides(&gate->result);
	run_checks_conclude(&gate->checks, &gate->result);
	check_evidence(&gate->result);
}

static struct error *add_profile(struct gate *gate, enum side side, const struct profile *profile)
{
	AUTO(run_builder) builder = run_builder_create();
	AUTO_FREE const struct location **path = memory_allocate(MAX_STACK_DEPTH, sizeof(*path));
	AUTO_FREE const struct frame **frames = memory_allocate(MAX_STACK_DEPTH, sizeof(*frames));

	TRY(run_builder_add(builder, &(struct event){ EVENT_BEGIN, .header = &profile->header }));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		const struct sample sample = { .frames = frames,
					       .depth = stack_path(stack, path),
					       .count = stack->count,
					       .weight = stack->weight,
					       .state = stack->state,
					       .flags = stack->flags };

		for (size_t depth = 0; depth < sample.depth; depth++)
			frames[depth] = path[depth]->frame;
		TRY(run_builder_add(builder, &(struct event){ EVENT_SAMPLE, .sample = sample }));
	}
	TRY(run_builder_add(builder,
			    &(struct event){ EVENT_END, .end.partial = profile->partial }));
	return add_run(gate, side, side == BASE ? "The base" : "The new profile", builder);
}

struct error *gate_compare_profiles(const struct profile *base, const struct profile *new,
				    bool shares, struct wording *wording)
{
	const struct gate_method method = { .shares = shares,
					    .threshold = GATE_THRESHOLD / 100.0,
					    .floor = GATE_FLOOR / 100.0,
					    .noise = GATE_NOISE / 100.0 };
	AUTO(gate) gate = gate_create(&method);

	gate->needs_time = !shares;
	TRY(add_profile(gate, BASE, base));
	TRY(add_profile(gate, NEW, new));
	gate_conclude(gate);
	wording_init(wording, &gate->result);
	return NULL;
}
