/*
 * The ring of the heap library, followed through the model and the ledger. The input is a series of
 * steps: a part of the ring, a size, and bytes to put there.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cursor.h"
#include "host/live.h"
#include "prof-record/output/ledger.h"
#include "prof-record/sources/heap/program.h"
#include "support/last_sample.h"

enum { MAX_STEPS = 32 };
enum part { RECORDS, HEADER, PARTS };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct heap_program *create_program(struct heap_listener *listener)
{
	AUTO_CLOSE int file = memfd_create(HEAP_RING_NAME, MFD_ALLOW_SEALING);

	if (ftruncate(file, sizeof(struct heap_ring)) || fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK))
		abort();
	return heap_program_create(listener, getpid(), file);
}

static void change(struct heap_ring *ring, struct cursor *steps)
{
	enum part part = cursor_u8(steps) % PARTS;
	struct cursor bytes = cursor_slice(steps, cursor_u8(steps));
	size_t size = cursor_left(&bytes);

	if (part == RECORDS)
		cursor_copy(&bytes, size, &ring->records[ring->head % HEAP_RING_SIZE]);
	else
		cursor_copy(&bytes, size, ring);
	ring->head += part == RECORDS ? (uint32_t)size : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct cursor steps = cursor_over(bytes, size);
	enum heap_event event = HEAP_ALLOCATED + cursor_u8(&steps) % HEAP_AT_PEAK;
	SCOPED(last_sample) last = { 0 };
	struct process_model_options options = { .host = live_host(),
						 .output = last_sample_output(&last) };
	struct ledger *ledger = ledger_create(event, &options.output);
	AUTO(process_model) model = process_model_create(&options);
	AUTO(queue) queue = queue_create(QUEUE_LIMIT);
	struct heap_listener listener = { .host = options.host,
					  .queue = queue,
					  .tasks = process_model_tasks(model),
					  .reports_frees = event != HEAP_ALLOCATED,
					  .now = host_now(options.host) };
	struct heap_program *program = create_program(&listener);

	for (int step = 0; step < MAX_STEPS && cursor_left(&steps); step++) {
		change(program->ring, &steps);
		heap_program_drain(program, false);
		for (struct observation *next; (next = queue_pop(queue, INT64_MAX)); free(next)) {
			process_model_apply(model, next);
			ledger_observe(ledger, next);
		}
	}
	ledger_report(ledger, listener.now, true);
	heap_program_destroy(program);
	capture_deinit(&listener.capture);
	ledger_destroy(ledger);
	return 0;
}
