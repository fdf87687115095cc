#include "stream_output.h"

#include "base/clock.h"
#include "base/hash.h"
#include "event_name.h"
#include "perf/event_names.h"
#include "stream/catalog.h"

static void write_event(struct stream_output *output, const struct event *event)
{
	struct event masked = *event;

	secret_masker_apply(&output->masker, &masked);
	if (!output->error)
		output->error = stream_write(output->writer, &masked);
}

static void set_measure(struct header *header, const struct recorded_event *event)
{
	const struct named_event *known = named_event_by_config(event->type, event->config);

	if (event_is_off_cpu(event)) {
		header->mode = MODE_WALL;
		header->unit = UNIT_NANOSECONDS;
		return;
	}
	header->mode = MODE_CPU;
	header->unit = known ? known->unit : UNIT_EVENTS;
	*(event->has_rate ? &header->rate : &header->period) = event->period;
	if (event->period && header_weighs_time(header))
		*(event->has_rate ? &header->period : &header->rate) = SECOND / event->period;
}

static void begin_stream(struct stream_output *output, int64_t time)
{
	AUTO_FREE char *name = event_plain_name(output->event);
	SCOPED(catalog) catalog = { 0 };
	struct header header = {
		.recording_id = output->recording_id,
		.clock_origin = time,
		.timed = output->is_timed,
		.event = name,
		.backend = "perf.data",
		.host = output->description->host,
		.command = output->description->command,
		.attributes = catalog_labels(
			&catalog, &(struct label){ ATTRIBUTE_ARCH, output->arch->name }, 1),
	};

	set_measure(&header, output->event);
	header = catalog_header(&catalog, &header);
	output->has_begun = true;
	output->origin = time;
	write_event(output, &(struct event){ .type = EVENT_BEGIN, .header = &header });
}

static void write_sample(struct model_output *base, const struct sample *sample,
			 enum gap_cause gap UNUSED)
{
	struct stream_output *output = CONTAINER_OF(base, struct stream_output, output);
	struct event event = { .type = EVENT_SAMPLE, .sample = *sample };

	if (!output->has_begun)
		begin_stream(output, sample->time);
	output->reached = sample->time - output->origin;
	event.sample.time = output->is_timed ? output->reached : 0;
	write_event(output, &event);
}

void stream_output_init(struct stream_output *output, const struct description *description,
			const struct recorded_event *event, const struct arch *arch,
			struct sink *sink)
{
	*output = (struct stream_output){
		.output.sample = write_sample,
		.description = description,
		.event = event,
		.arch = arch,
		.recording_id = hash_text(hash_text(0, description->host), description->command),
		.writer = stream_writer_create(sink, STREAM_GATHERED),
		.is_timed =
			(event->layout.sample_type & PERF_SAMPLE_TIME) && !event_is_off_cpu(event),
	};

	/* The kernel numbers events as they are opened, so each recording has other ids. */
	TABLE_FOR_EACH(entry, &description->events_by_id)
		output->recording_id += hash_number(0, entry->key);
}

void stream_output_deinit(struct stream_output *output)
{
	stream_writer_destroy(output->writer);
	secret_masker_deinit(&output->masker);
	error_destroy(output->error);
}

void stream_output_flush(struct stream_output *output)
{
	if (output->has_begun)
		write_event(output,
			    &(struct event){ .type = EVENT_FLUSH,
					     .horizon = output->is_timed ? output->reached : 0 });
}

void stream_output_end(struct stream_output *output, bool is_partial)
{
	if (!output->has_begun)
		begin_stream(output, 0);
	write_event(output,
		    &(struct event){ .type = EVENT_END, .end = { output->reached, is_partial } });
}
