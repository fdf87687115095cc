/* The recorder's side of the heap library's ring, with a program that writes while it is read. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/live.h"
#include "prof-record/output/ledger.h"
#include "prof-record/sources/heap/program.h"
#include "support/last_sample.h"
#include "unit/check.h"

enum { BLOCK_SIZE = 1000 };

static struct heap_ring *ring;
static void (*meanwhile)(void);

static void write_record(const struct heap_record *record)
{
	memcpy(&ring->records[ring->head], record, record->size);
	ring->head += record->size;
}

static void forget(void)
{
	write_record(
		&(struct heap_record){ .size = sizeof(struct heap_record), .type = HEAP_FORGET });
	ring->unreported = BLOCK_SIZE;
}

/* The recorder looks into /proc when it reads a program's first record. */
static bool read_file(struct host *host, const char *path, struct buffer *text)
{
	if (meanwhile)
		TAKE(meanwhile)();
	return live_host()->read_file(host, path, text);
}

/* The report on a program that has one block, and forgets it during the first drain. */
static uint64_t reported_bytes(enum heap_event event, int more_forgets)
{
	struct host host = *live_host();
	SCOPED(last_sample) last = { 0 };
	struct process_model_options options = { .host = &host,
						 .output = last_sample_output(&last) };
	struct ledger *ledger = ledger_create(event, &options.output);
	AUTO(process_model) model = process_model_create(&options);
	AUTO(queue) queue = queue_create(QUEUE_LIMIT);
	struct heap_listener listener = { .host = &host,
					  .queue = queue,
					  .tasks = process_model_tasks(model),
					  .reports_frees = true };
	struct heap_sample sample = { .record = { sizeof(sample), HEAP_SAMPLE, 0, 1, BLOCK_SIZE },
				      .tid = getpid() };
	AUTO_CLOSE int file = memfd_create(HEAP_RING_NAME, MFD_ALLOW_SEALING);

	CHECK(!ftruncate(file, sizeof(*ring)) && !fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK));

	struct heap_program *program = heap_program_create(&listener, getpid(), file);

	ring = program->ring;
	write_record(&sample.record);
	host.read_file = read_file;
	meanwhile = forget;
	heap_program_drain(program, true);
	CHECK(!meanwhile);
	heap_program_drain(program, true);
	while (more_forgets--) {
		forget();
		heap_program_drain(program, true);
	}
	for (struct observation *next; (next = queue_pop(queue, INT64_MAX)); free(next)) {
		process_model_apply(model, next);
		ledger_observe(ledger, next);
	}
	ledger_report(ledger, program->time, true);
	heap_program_destroy(program);
	capture_deinit(&listener.capture);
	ledger_destroy(ledger);
	return last.weights[GAP_NONE] + last.weights[GAP_LOST];
}

TEST(blocks_that_are_forgotten_while_the_ring_is_read_stay_in_the_heap)
{
	CHECK_EQUAL(reported_bytes(HEAP_AT_END, 0), BLOCK_SIZE);
}

TEST(they_count_once_at_the_peak)
{
	CHECK_EQUAL(reported_bytes(HEAP_AT_PEAK, 0), BLOCK_SIZE);
}

TEST(they_stay_when_the_same_amount_is_forgotten_again)
{
	CHECK_EQUAL(reported_bytes(HEAP_AT_END, 1), BLOCK_SIZE);
}
