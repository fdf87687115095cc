#include "prof-dump/dump.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "stream/writer.h"

void dump_deinit(struct dump *dump)
{
	process_model_destroy(dump->model);
	capture_deinit(&dump->capture);
	for (size_t i = 0; i < dump->threads.count; i++)
		free((void *)dump->threads.items[i].sample.frames);
	free(dump->threads.items);
	catalog_deinit(&dump->catalog);
}

static void take_sample(struct model_output *input, const struct sample *sample,
			enum gap_cause gap UNUSED)
{
	struct dump *dump = CONTAINER_OF(input, struct dump, input);
	const struct frame **frames = memory_allocate(sample->depth, sizeof(struct frame *));
	struct dumped_thread *thread = PUSH(&dump->threads);

	for (size_t i = 0; i < sample->depth; i++)
		frames[i] = catalog_frame(&dump->catalog, sample->frames[i]);
	*thread = (struct dumped_thread){ .sample = *sample };
	thread->sample.frames = frames;
	thread->sample.time = 0;
}

static void take_process(struct model_output *input, const struct process_info *process)
{
	struct dump *dump = CONTAINER_OF(input, struct dump, input);

	dump->process = *process;
	dump->process.program = catalog_text(&dump->catalog, process->program);
	dump->process.command = catalog_text(&dump->catalog, process->command);
	dump->header.command = dump->process.command;
}

void dump_begin(struct dump *dump, struct host *host, int32_t pid, const char *backend)
{
	struct header *header = &dump->header;

	dump->host = host;
	dump->pid = pid;
	dump->input = (struct model_output){ take_sample, take_process };
	*header = (struct header){
		.period = 1,
		.mode = MODE_WALL,
		.unit = UNIT_SAMPLES,
		.backend = backend,
		.host = host->name,
		.attributes = catalog_labels(
			&dump->catalog, &(struct label){ ATTRIBUTE_ARCH, host->arch->name }, 1),
	};
	if (getrandom(&header->recording_id, sizeof(header->recording_id), GRND_NONBLOCK) < 0)
		header->recording_id = (uint64_t)clock_read(CLOCK_REALTIME);
	dump->model = process_model_create(&(struct process_model_options){
		.language = ANY_LANGUAGE,
		.keeps_native = dump->keeps_native,
		.recording_id = header->recording_id,
		.host = host,
		.output = &dump->input,
	});
}

void dump_read_script(struct dump *dump, int32_t tid, struct observed_sample *seen)
{
	struct process *process =
		task_table_find_process(process_model_tasks(dump->model), dump->pid);

	if (process)
		capture_script(&dump->capture, process, NULL, tid, seen);
}

void dump_add_thread(struct dump *dump, int32_t tid, const char *comm,
		     const struct observed_sample *seen)
{
	struct observation observation = {
		.type = OBSERVED_COMM, .pid = dump->pid, .tid = tid, .comm = comm
	};

	process_model_apply(dump->model, &observation);
	observation.type = OBSERVED_ATTACH;
	observation.state = seen->state;
	process_model_apply(dump->model, &observation);
	observation.type = OBSERVED_SAMPLE;
	observation.sample = *seen;
	observation.sample.cause = CAUSE_GIVEN;
	observation.sample.weight = 1;
	observation.sample.count = 1;
	process_model_apply(dump->model, &observation);
}

struct error *dump_write(const struct dump *dump, struct sink *sink)
{
	AUTO(stream_writer) writer = stream_writer_create(sink, STREAM_AS_GIVEN);

	TRY(stream_write(writer, &(struct event){ EVENT_BEGIN, .header = &dump->header }));
	TRY(stream_write(writer, &(struct event){ EVENT_PROCESS, .process = dump->process }));
	for (size_t i = 0; i < dump->threads.count; i++)
		TRY(stream_write(
			writer,
			&(struct event){ EVENT_SAMPLE, .sample = dump->threads.items[i].sample }));
	return stream_write(writer, &(struct event){ .type = EVENT_END });
}
