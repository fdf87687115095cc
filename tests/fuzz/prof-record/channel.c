/*
 * A channel that changes between drains, followed as far as each sample's labels and frames.
 * The input is a series of steps: a part of the channel, an offset, a size, and bytes to put there.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "host/live.h"
#include "process/model.h"
#include "prof-record/sources/channel/reader.h"
#include "prof-record/target/script_protocol.h"
#include "support/last_sample.h"

enum { MAX_STEPS = 32, SLOTS = 2 };
enum part { HEADER, SLOT, LABEL_RING, SAMPLE_RING, PARTS };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void append(char *ring, uint32_t ring_size, uint32_t *head, struct cursor bytes)
{
	while (cursor_left(&bytes))
		ring[(*head)++ % ring_size] = (char)cursor_u8(&bytes);
}

static void change(struct profpipe_channel *channel, struct cursor *steps)
{
	uint8_t choice = cursor_u8(steps);
	uint8_t offset = cursor_u8(steps);
	struct cursor bytes = cursor_slice(steps, cursor_u8(steps));
	struct profpipe_slot *slot = &channel->slots[choice / PARTS % SLOTS];

	if (choice % PARTS == LABEL_RING)
		append(slot->ring, sizeof(slot->ring), &slot->head, bytes);
	else if (choice % PARTS == SAMPLE_RING)
		append(channel->samples, sizeof(channel->samples), &channel->sampling.head, bytes);
	else if (cursor_left(&bytes))
		memcpy((choice % PARTS == SLOT ? (char *)slot : (char *)channel) + offset,
		       bytes.next, cursor_left(&bytes));
}

static void consume(struct queue *queue)
{
	SCOPED(last_sample) last = { 0 };
	AUTO(process_model) model = last_sample_model(
		&last, live_host(), (struct account_rules){ .period = MILLISECOND });

	for (struct observation *next; (next = queue_pop(queue, INT64_MAX)); free(next)) {
		AUTO_FREE struct observation *labelled =
			observation_of_gap(next->time, next->pid, next->tid, GAP_LOST, MILLISECOND);

		process_model_apply(model, next);
		process_model_apply(model, labelled);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct profpipe_channel *channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE,
						MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct cursor steps = cursor_over(bytes, size);
	AUTO(queue) queue = queue_create(QUEUE_LIMIT);

	if (channel == MAP_FAILED)
		abort();
	channel->pid = 1;
	channel->slot_count = SLOTS;
	channel->sampling.language = SAMPLED_RUBY;

	struct channel_listener listener = { .host = live_host(),
					     .queue = queue,
					     .language = SAMPLED_RUBY,
					     .owner = 1,
					     .period = MILLISECOND,
					     .allowance = 8 << 20 };
	struct channel_reader *reader = channel_reader_create(
		channel, (struct channel_origin){ .pid = getpid() }, &listener, clock_now());
	for (int step = 0; step < MAX_STEPS && cursor_left(&steps); step++) {
		channel_reader_drain(reader, clock_now());
		change(channel, &steps);
	}
	channel_reader_drain(reader, clock_now());
	channel_reader_review(reader, clock_now());
	channel_reader_destroy(reader);
	consume(queue);
	return 0;
}
