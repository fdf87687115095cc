/*
 * The report's folder. New files are made in a private draft inside it, and take their places only
 * when all are whole. Files that are no part of a report are never touched.
 */
#pragma once

#include <stdbool.h>

#include "arguments.h"

#define INDEX_FILE "index.html"
#define STREAM_FILE "profile.samples"
#define FOLDED_FILE "profile.folded"
#define CALLGRIND_FILE "callgrind.out"
#define PPROF_FILE "profile.pb.gz"
#define FLAME_FILE "flame.svg"
#define REVERSE_FILE "reverse.svg"
#define BY_PROCESS_FILE "processes.svg"
#define PROCESS_FILE "process-%d.svg"

#define DOCTYPE "<!doctype html>\n"

/* How every index begins, and so how a report is known. */
#define INDEX_START DOCTYPE "<!-- made by prof-report -->\n"

struct report_folder {
	const char *path;
	char *draft;
	struct arguments names; /* of the files to publish */
	struct arguments paths; /* that folder_scratch() has returned */
	bool created;
	const char *spared; /* the name of a file in the draft that is not to be removed, or NULL */
};

/* Refuses a folder in which anything but a report would be replaced. `folder` must be zeroed. */
MUST_CHECK struct error *folder_open(struct report_folder *folder, const char *path);

/* Removes the draft, and the folder if it was made for nothing. */
void folder_deinit(struct report_folder *folder);

/* Both give a path in the draft, which lasts as long as `folder`. Added files are published. */
const char *folder_scratch(struct report_folder *folder, const char *name);
const char *folder_add(struct report_folder *folder, const char *name);

/* Moves the files into place in the order of their adding, for the owner's eyes only. */
MUST_CHECK struct error *folder_publish(struct report_folder *folder);
