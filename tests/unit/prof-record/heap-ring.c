/* The recorder's side of the heap library's ring, with a program that goes on while it is read. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/live.h"
#include "prof-record/output/ledger.h"
#include "prof-record/sources/heap/program.h"
#include "support/last_sample.h"
#include "unit/check.h"

enum { BLOCK_SIZE = 1000 };

static struct host host;
static struct heap_listener listener;
static struct heap_program *program;
static struct last_sample last;
static struct ledger *ledger;
static struct process_model *model;

static void (*meanwhile)(void);
static bool has_executed;

static void write_record(struct heap_record *record)
{
	struct heap_ring *ring = program->ring;

	record->unreported = ring->unreported;
	memcpy(&ring->records[ring->head], record, record->size);
	ring->head += record->size;
}

static void allocate(void)
{
	static uint64_t blocks;
	struct heap_sample sample = {
		.record = { sizeof(sample), HEAP_SAMPLE, .block = ++blocks, .weight = BLOCK_SIZE },
		.tid = getpid(),
	};

	write_record(&sample.record);
}

static void forget(void)
{
	write_record(&(struct heap_record){ sizeof(struct heap_record), HEAP_FORGET,
					    .weight = BLOCK_SIZE });
	program->ring->unreported = BLOCK_SIZE;
}

/* The recorder looks into /proc when it reads a program's first record. */
static bool read_file(struct host *self, const char *path, struct buffer *text)
{
	bool is_maps = strstr(path, "/maps");

	if (meanwhile)
		TAKE(meanwhile)();
	return live_host()->read_file(self, is_maps && has_executed ? "/proc/self/comm" : path,
				      text);
}

/* This process stands for the program, and has one block. */
static void begin(enum heap_event event)
{
	struct process_model_options options = { .host = &host,
						 .output = last_sample_output(&last) };
	AUTO_CLOSE int file = memfd_create(HEAP_RING_NAME, MFD_ALLOW_SEALING);

	CHECK(!ftruncate(file, sizeof(struct heap_ring)));
	CHECK(!fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK));
	host = *live_host();
	host.read_file = read_file;
	ledger = ledger_create(event, &options.output);
	model = process_model_create(&options);
	listener = (struct heap_listener){ .host = &host,
					   .queue = queue_create(QUEUE_LIMIT),
					   .tasks = process_model_tasks(model),
					   .reports_frees = true };
	program = heap_program_create(&listener, getpid(), file);
	allocate();
}

/* Returns the bytes in the report. */
static uint64_t finish(void)
{
	heap_program_drain(program, true);
	for (struct observation *next; (next = queue_pop(listener.queue, INT64_MAX)); free(next)) {
		process_model_apply(model, next);
		ledger_observe(ledger, next);
	}
	ledger_report(ledger, program->time, true);
	heap_program_destroy(program);
	capture_deinit(&listener.capture);
	queue_destroy(listener.queue);
	process_model_destroy(model);
	ledger_destroy(ledger);
	return last.weights[GAP_NONE] + last.weights[GAP_LOST];
}

TEST(a_block_that_is_forgotten_while_the_ring_is_read_counts_once)
{
	for (enum heap_event event = HEAP_AT_END; event <= HEAP_AT_PEAK; event++) {
		begin(event);
		meanwhile = forget;
		heap_program_drain(program, true);
		CHECK(!meanwhile);
		CHECK_EQUAL(finish(), BLOCK_SIZE);
	}
}

TEST(it_stays_when_the_same_amount_is_forgotten_again)
{
	begin(HEAP_AT_END);
	forget();
	heap_program_drain(program, true);
	forget();
	CHECK_EQUAL(finish(), BLOCK_SIZE);
}

TEST(its_free_comes_before_a_later_block_in_the_peak)
{
	begin(HEAP_AT_PEAK);
	forget();
	heap_program_drain(program, true);
	program->ring->unreported = 0;
	allocate();
	CHECK_EQUAL(finish(), BLOCK_SIZE);
}

TEST(an_exec_that_is_slow_to_happen_is_noticed_at_the_next_reading)
{
	begin(HEAP_AT_END);
	heap_program_drain(program, true);
	program->ring->ending_time = MILLISECOND;
	program->ring->is_executing = true;
	listener.now = 100 * MILLISECOND;
	CHECK(heap_program_read_maps(program, false));
	has_executed = true;
	listener.now = 200 * MILLISECOND;
	CHECK(!heap_program_read_maps(program, false));
	CHECK_EQUAL(finish(), 0);
}
