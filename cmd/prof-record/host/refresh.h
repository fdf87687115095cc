/*
 * When sideband records have been lost, any fork, exec or mapping may have been missed. So each
 * process is described anew from /proc once it is sampled. That shows what it has mapped now, which
 * says nothing of an earlier sample.
 */
#pragma once

#include "process/tasks.h"

/*
 * Whether the model knows the code of the process at the time of this SAMPLE, given a loss that
 * lasted until `lost_until`. If need be it pushes the description.
 */
bool refresh_is_done(struct task_table *tasks, const struct observation *sample, int64_t lost_until,
		     struct queue *queue);
