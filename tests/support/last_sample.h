/* A process model whose output is kept: the last sample, and the sum of all. */
#pragma once

#include "process/model.h"
#include "process/tasks.h"

struct last_sample {
	struct model_output output;
	struct sample sample; /* valid until the model is next called */
	struct frame_list frames;
	uint64_t calls;
	uint64_t weights[GAP_CAUSE_COUNT];
};

/* These set up `last`, which must outlive the model. */
struct model_output *last_sample_output(struct last_sample *last);
struct process_model *last_sample_model(struct last_sample *last, struct host *host,
					struct account_rules rules);
void last_sample_deinit(struct last_sample *last);
