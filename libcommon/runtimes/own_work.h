/* Tells by the names of a runtime's functions what it is doing for itself. */
#pragma once

#include "runtimes/runtime.h"

/* A list of these ends with a zeroed one. */
struct work_pattern {
	const struct runtime_frame *marker;
	const char *function; /* for fnmatch(), on the demangled name */
};

extern const struct runtime_frame gc_marker, compile_marker, monitor_marker, safepoint_marker;

/* The link-time address of a SystemTap probe, for the runtime's `gc_probe`; or 0. */
uint64_t own_work_find_probe(const struct runtime_image *image, const char *name);

/*
 * The marker of the first of the runtime's patterns that the function of `frame` matches, or NULL.
 * The function that holds the `gc_probe` has gc_marker, whatever its name. `name_function`, whose
 * result is freed, is asked once for each function.
 */
const struct runtime_frame *own_work_find(struct runtime *runtime, const struct walked_frame *frame,
					  char *(*name_function)(const struct walked_frame *frame));
