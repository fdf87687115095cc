#include "support/last_sample.h"

#include <stdlib.h>

static void keep(struct model_output *output, const struct sample *sample, enum gap_cause gap)
{
	struct last_sample *last = CONTAINER_OF(output, struct last_sample, output);

	last->frames.count = 0;
	for (size_t i = 0; i < sample->depth; i++)
		*PUSH(&last->frames) = sample->frames[i];
	last->sample = *sample;
	last->sample.frames = last->frames.items;
	last->calls++;
	last->weights[gap] += sample->weight;
}

struct model_output *last_sample_output(struct last_sample *last)
{
	last_sample_deinit(last);
	last->output.sample = keep;
	return &last->output;
}

struct process_model *last_sample_model(struct last_sample *last, struct host *host,
					struct account_rules rules)
{
	return process_model_create(&(struct process_model_options){
		.rules = rules, .host = host, .output = last_sample_output(last) });
}

void last_sample_deinit(struct last_sample *last)
{
	free(last->frames.items);
	*last = (struct last_sample){ 0 };
}
