#include "runtimes/own_work.h"

#include <fnmatch.h>

const struct runtime_frame gc_marker = { "[gc]", .is_marker = true };
const struct runtime_frame compile_marker = { "[compile]", .is_marker = true };
const struct runtime_frame monitor_marker = { "[monitor]", .is_marker = true };
const struct runtime_frame safepoint_marker = { "[safepoint]", .is_marker = true };

const struct runtime_frame *own_work_find(struct runtime *runtime, const struct walked_frame *frame,
					  char *(*name_function)(const struct walked_frame *frame))
{
	const struct work_pattern *pattern = runtime->kind->work;
	uint64_t function = frame->site ? frame->site->function_start : 0;

	if (!pattern || !name_function || !function ||
	    !address_range_holds(runtime->image, frame->pc))
		return NULL;

	const struct work_pattern *known = table_get(&runtime->work, function);

	if (known)
		return known->marker;

	AUTO_FREE char *name = name_function(frame);

	while (pattern->marker && (!name || fnmatch(pattern->function, name, 0) != 0))
		pattern++;
	table_put(&runtime->work, function, (void *)pattern);
	return pattern->marker;
}
