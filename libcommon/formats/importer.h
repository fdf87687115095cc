/*
 * What the readers of other tools' formats share. A format parses one sample at a time; this makes
 * events of them, and begins a fresh segment whenever the catalog has grown large.
 */
#pragma once

#include "base/dictionary.h"
#include "base/inputs.h"
#include "formats/text.h"
#include "stream/catalog.h"
#include "stream/event.h"

struct importer;

struct import_format {
	size_t size; /* of the format's own struct, which begins with its importer and is zeroed */
	struct error *(*begin)(struct importer *importer);
	/* Fills in the sample and its thread and frames, or leaves `*found` false at the end. */
	struct error *(*read_sample)(struct importer *importer, bool *found);
	void (*deinit)(struct importer *importer); /* may be NULL */
};

extern const struct import_format folded_format, perf_script_format, pprof_format, json_format;

struct importer {
	struct reader reader;
	const struct import_format *format;
	struct source *source;
	const struct inputs *inputs;
	size_t position; /* among the inputs, so that copies of a file are different recordings */
	struct line_reader lines; /* for a format of text; errors get the number of the line */
	enum {
		IMPORT_START, /* nothing has been read */
		IMPORT_BEGIN, /* a full segment has ended, and the next is to begin */
		IMPORT_FIRST, /* the first sample has been read, but not yielded */
		IMPORT_READ,
		IMPORT_DONE
	} stage;
	bool has_sample; /* whether the latest read found one */
	int64_t latest_time;
	struct thread latest_draft;
	const struct thread *latest_thread; /* the catalog's copy of that draft, or NULL */
	bool has_markers;		    /* a sample so far has had a marker frame */

	/* For the format to set, by the time that it has read its first sample. */
	struct header header;
	struct catalog header_texts;

	/* For the format to set, by the time that it ends. */
	int64_t duration; /* if the samples have no times */
	bool partial;

	/* For the format to keep frames in. Both may be emptied between samples. */
	struct catalog catalog;
	struct dictionary cache;

	/* Reset before each sample, but for `frames`. Its time is on the input's own clock. */
	struct sample sample;
	struct thread thread; /* a draft; `recording_id` tells apart recordings within the input */
	const struct frame *frames[MAX_STACK_DEPTH]; /* root first, once the sample is read */
};

/* Reads all of `source`, which must outlive the reader. */
struct reader *importer_create(const struct import_format *format, struct source *source,
			       const struct inputs *inputs, size_t position);

/* Appends a frame to the sample, unless that passes a limit. */
MUST_CHECK struct error *importer_add_frame(struct importer *importer, const struct frame *frame);

/* For formats that fill in `frames` themselves, and whose markers imply no flags. */
MUST_CHECK struct error *importer_set_depth(struct importer *importer, size_t depth);

/* For formats that list the leaf first. */
void importer_reverse_frames(struct importer *importer);

/* Puts `text` in the catalog, unless it is too long. Empty text gives NULL. */
MUST_CHECK struct error *importer_keep_text(struct importer *importer, struct cursor text,
					    const char **kept);

/* What the name of a module, as perf and pprof give it, says of its code. */
enum frame_kind frame_kind_of_module(const char *path);

/* Tells the user something about this input. */
void importer_notice(const struct importer *importer, const char *format, ...) PRINTF_LIKE(2);
