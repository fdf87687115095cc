/* Writes the samples of the process model as a stream, which begins with the first of them. */
#pragma once

#include "description.h"
#include "process/model.h"
#include "stream/secrets.h"
#include "stream/writer.h"

struct stream_output {
	struct model_output output;
	const struct description *description;
	const struct recorded_event *event;
	const struct arch *arch;
	uint64_t recording_id;
	struct secret_masker masker;
	struct stream_writer *writer;
	struct error *error; /* the first from writing; whoever takes it owns it */
	bool is_timed;
	bool has_begun;
	int64_t origin;
	int64_t reached;
};

/* `description` and `sink` must outlive the output. */
void stream_output_init(struct stream_output *output, const struct description *description,
			const struct recorded_event *event, const struct arch *arch,
			struct sink *sink);
void stream_output_deinit(struct stream_output *output);

/* Hands what has been written so far to the reader of the stream. */
void stream_output_flush(struct stream_output *output);

void stream_output_end(struct stream_output *output, bool is_partial);
