/* The reader of a channel, when it is late or is not the only one. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/live.h"
#include "prof-record/sources/channel/reader.h"
#include "prof-record/target/script_protocol.h"
#include "unit/check.h"

static struct profpipe_channel *map_channel(int file)
{
	CHECK(!ftruncate(file, sizeof(struct profpipe_channel)));

	struct profpipe_channel *channel =
		mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	CHECK(channel != MAP_FAILED);
	return channel;
}

static struct channel_reader *start_reading(int file, struct channel_listener *listener,
					    bool is_new)
{
	struct channel_reader *reader = channel_reader_create(
		map_channel(file), (struct channel_origin){ .pid = getpid(), .is_new = is_new },
		listener, SECOND);

	channel_reader_drain(reader, SECOND);
	return reader;
}

static bool loses_labels_of_new_process(uint32_t slot_count, uint32_t lease)
{
	AUTO_CLOSE int file = memfd_create(PROFPIPE_CHANNEL_NAME, 0);
	AUTO(queue) queue = queue_create(QUEUE_LIMIT);
	struct channel_listener listener = { .host = live_host(), .queue = queue };
	struct profpipe_channel *channel = map_channel(file);

	channel->slot_count = slot_count;
	channel->lease = lease;
	channel_reader_destroy(start_reading(file, &listener, true));
	CHECK_EQUAL(channel->lease, 1 + PROFPIPE_LEASE_SECONDS);
	return listener.has_lost_labels;
}

TEST(the_log_of_a_new_process_is_not_trusted_if_its_first_lease_has_run_out)
{
	CHECK(!loses_labels_of_new_process(0, 0));
	CHECK(!loses_labels_of_new_process(1, 2));
	CHECK(loses_labels_of_new_process(1, 0));
}

TEST(the_children_of_a_sampler_are_invited_by_the_recorder_that_it_works_for)
{
	AUTO_CLOSE int file = memfd_create(PROFPIPE_CHANNEL_NAME, 0);
	AUTO(queue) queue = queue_create(QUEUE_LIMIT);
	struct channel_listener first = { .host = live_host(),
					  .queue = queue,
					  .invitation = { "first" },
					  .language = SAMPLED_PERL,
					  .owner = 1 };
	struct channel_listener second = first;
	struct profpipe_channel *channel = map_channel(file);

	channel->sampling.language = SAMPLED_PERL;
	second.invitation = (struct profpipe_invitation){ .address = "second" };
	second.owner = 2;

	struct channel_reader *reader = start_reading(file, &first, false);

	channel_reader_destroy(start_reading(file, &second, false));
	CHECK(second.has_met_busy_sampler);
	channel_reader_drain(reader, SECOND);
	CHECK_TEXT(channel->invitation.address, "first");
	channel_reader_destroy(reader);
}
