/*
 * replay-rings PID CPUS
 *
 * Captures the ring records of a busy process, and feeds them to the recorder's own drain, queue,
 * model and writer as if CPUS threads like it ran at 999 Hz. Prints how many cores that takes.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "host/limits.h"
#include "host/live.h"
#include "prof-record/output/writer.h"
#include "prof-record/sources/perf/drain.h"

enum { CAPTURED = 1000, ROUNDS = 200, SAMPLES_A_ROUND = 10, RING_SIZE = 2 << 20 };
enum { TID_OFFSET = 12, TIME_OFFSET = 16, FIRST_TID = 1 << 24 };

static struct perf_drain drain;
static struct buffer records[CAPTURED];

static void check(struct error *error)
{
	if (error) {
		cli_report(error);
		exit(1);
	}
}

static void capture(struct perf_events *events, int32_t pid)
{
	check(perf_events_add_thread(events, pid));
	for (size_t count = 0; count < CAPTURED; poll(NULL, 0, 10)) {
		for (size_t cpu = 0; cpu < events->cpu_count; cpu++) {
			struct perf_ring *ring = &events->cpus[cpu].rings[MAIN_RING];

			perf_ring_begin(ring);
			for (struct cursor bytes; perf_ring_peek(ring, &bytes);
			     perf_ring_consume(ring, &bytes))
				if (bytes.next[0] == PERF_RECORD_SAMPLE && count < CAPTURED)
					buffer_add(&records[count++], bytes.next,
						   cursor_left(&bytes));
		}
	}
	perf_events_enable(events, ROLE_SAMPLES, false);
}

/* Does the kernel's part. */
static void write_record(struct perf_ring *ring, struct buffer *record, int32_t tid, int64_t time)
{
	size_t offset = ring->control->data_head % ring->size;
	size_t first = LESSER(record->size, ring->size - offset);

	memcpy(record->bytes + TID_OFFSET, &tid, sizeof(tid));
	memcpy(record->bytes + TIME_OFFSET, &time, sizeof(time));
	memcpy((uint8_t *)ring->data + offset, record->bytes, first);
	memcpy((uint8_t *)ring->data, record->bytes + first, record->size - first);
	ring->control->data_head += record->size;
}

static struct error *discard(struct sink *sink UNUSED, const void *bytes UNUSED, size_t size UNUSED)
{
	return NULL;
}

static int64_t replay(struct queue *queue, struct writer *writer, struct process_model *model)
{
	struct perf_events *events = drain.events;
	int64_t period = (int64_t)events->plan.attributes[ROLE_SAMPLES].sample_period;
	int64_t time = clock_now();
	int64_t cost = 0;

	for (size_t round = 0, next = 0; round < ROUNDS; round++) {
		for (int i = 0; i < SAMPLES_A_ROUND; i++, time += period)
			for (size_t cpu = 0; cpu < events->cpu_count; cpu++)
				write_record(&events->cpus[cpu].rings[MAIN_RING],
					     &records[next++ % CAPTURED], FIRST_TID + (int32_t)cpu,
					     time + (int64_t)cpu);
		cost -= clock_read(CLOCK_PROCESS_CPUTIME_ID);
		perf_drain_rings(&drain);
		for (struct observation *each; (each = queue_pop(queue, INT64_MAX)); free(each))
			process_model_apply(model, each);
		if (round % 20 == 19)
			check(writer_flush(writer, time));
		cost += clock_read(CLOCK_PROCESS_CPUTIME_ID);
	}
	return cost;
}

int main(int argc, char **argv)
{
	static struct record_options options;
	static struct perf_events events;
	static struct queue *queue;
	struct perf_plan plan;

	if (argc != 3)
		return 2;
	int32_t pid = (int32_t)strtol(argv[1], NULL, 10);

	record_options_parse(3, (char *[]){ argv[0], (char[]){ "-p" }, argv[1], NULL }, &options);
	limits_raise();
	check(perf_plan_make(&options, &plan));
	check(perf_events_init(&events, &plan, &options, false));
	capture(&events, pid);
	events.cpu_count = strtoul(argv[2], NULL, 10);
	events.cpus = memory_allocate(events.cpu_count, sizeof(*events.cpus));
	for (size_t cpu = 0; cpu < events.cpu_count; cpu++)
		events.cpus[cpu].rings[MAIN_RING] = (struct perf_ring){
			.control = memory_allocate(1, sizeof(struct perf_event_mmap_page)),
			.data = memory_allocate(1, RING_SIZE),
			.size = RING_SIZE
		};

	AUTO(writer) writer = writer_create(&options, "replay", NULL);
	AUTO(process_model) model = process_model_create(&(struct process_model_options){
		.rules = { (int64_t)options.period, .follows_threads = true },
		.host = live_host(),
		.output = writer_input(writer) });

	check(queue_create(SIZE_MAX / 1000, WAKE_WHEN_NEEDED, &queue));
	drain.events = &events;
	drain.lane = queue_add_lane(queue);
	procfs_observe_mappings(pid, clock_now(), drain.lane);
	check(writer_begin(writer, &(struct sink){ discard }, clock_now()));
	int64_t cost = replay(queue, writer, model);

	check(writer_end(writer, 0));
	printf("%f\n", (double)cost / (double)(options.period * ROUNDS * SAMPLES_A_ROUND));
	return writer_totals(writer)->truncated * 100 > writer_totals(writer)->samples;
}
