/* The source of what targets say about themselves: labels, regions and the stacks of scripts. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/sources/channel/discovery.h"
#include "prof-record/sources/channel/invitation.h"
#include "prof-record/sources/channel/unsampled.h"
#include "prof-record/sources/source.h"

#define DRAIN_INTERVAL (50 * MILLISECOND)
#define FAST_DRAIN_INTERVAL (2 * MILLISECOND)

enum {
	MAX_CHANNELS = 4096,
	MAX_CHANNELS_A_PROCESS = 16,
	BYTES_A_DRAIN = 8 << 20,
	/* Searching takes one part in so many of the time, however many processes there are. */
	SEARCH_PARTS_FOR_LABELS = 3000,
	SEARCH_PARTS_FOR_SAMPLES = 100,
};

struct channel_source {
	struct observation_source source;
	struct host *host;
	struct channel_listener listener;
	int listening;
	LIST_OF(struct channel_reader *) readers; /* oldest first */
	struct process_search search;
	struct unsampled_programs unsampled;
	int64_t fast_until;
	uint32_t unknown_version;
};

static void detach(struct channel_source *channels, size_t index)
{
	struct channel_reader **reader = &channels->readers.items[index];

	channel_reader_destroy(*reader);
	memmove(reader, reader + 1, (--channels->readers.count - index) * sizeof(*reader));
}

/* Whether the channel is new and may be added. Each exec leaves one, so old ones give way. */
static bool make_room(struct channel_source *channels, struct channel_origin origin)
{
	size_t siblings = 0;
	size_t oldest = 0;

	for (size_t i = channels->readers.count; i--;) {
		const struct channel_origin *other = &channels->readers.items[i]->origin;

		if (other->id == origin.id)
			return false;
		if (other->pid == origin.pid) {
			siblings++;
			oldest = i;
		}
	}
	if (siblings >= MAX_CHANNELS_A_PROCESS)
		detach(channels, oldest);
	return channels->readers.count < MAX_CHANNELS;
}

static struct profpipe_channel *map_blank(void)
{
	void *memory = mmap(NULL, sizeof(struct profpipe_channel), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Takes the descriptor over. While a tape is playing there is none, and the channel stays blank. */
static void attach(struct channel_source *channels, int32_t pid, int descriptor, bool is_new)
{
	struct host *host = channels->host;
	AUTO_CLOSE int file = descriptor;
	struct stat status;
	uint32_t version = 0;
	struct profpipe_channel *channel =
		tape_is_playing(host->tape) ? map_blank() : discovery_map(file, &version);
	struct channel_origin origin = {
		.id = (uint64_t)TAPED(host->tape,
				      channel && !fstat(file, &status) ? status.st_ino : 0,
				      "channel of %d", pid),
		.pid = pid,
		.is_new = is_new,
	};

	version = (uint32_t)TAPED(host->tape, version, "version of channel");
	if (version > PROFPIPE_CHANNEL_VERSION)
		channels->unknown_version = version;
	if (!channel)
		return;
	if (!origin.id || !make_room(channels, origin)) {
		munmap(channel, sizeof(*channel));
		return;
	}
	origin.clock_offset = discovery_clock_offset(host, pid);
	*PUSH(&channels->readers) =
		channel_reader_create(channel, origin, &channels->listener, host_now(host));
}

static void receive(struct channel_source *channels)
{
	for (size_t i = 0; i < MAX_CHANNELS; i++) {
		int descriptor = -1;
		int32_t pid = (int32_t)TAPED(channels->host->tape,
					     discovery_receive(channels->listening,
							       &channels->listener.invitation,
							       &descriptor),
					     "announced by");

		if (!pid)
			return;
		if (pid > 0)
			attach(channels, pid, descriptor, true);
	}
}

static void search_process(void *context, int32_t pid)
{
	struct channel_source *channels = context;
	SCOPED(id_list) descriptors = { 0 };
	int32_t tid = procfs_live_thread(channels->host, pid);
	size_t count = (size_t)TAPED(channels->host->tape, discovery_search(tid, &descriptors),
				     "channels of %d", pid);

	/* Channels that came over the socket go first, since those are read from their start. */
	if (count)
		receive(channels);
	for (size_t i = 0; i < MIN(count, MAX_CHANNELS_A_PROCESS); i++)
		attach(channels, pid, i < descriptors.count ? descriptors.items[i] : -1, false);
	if (channels->listener.language)
		unsampled_programs_examine(&channels->unsampled, pid);
}

/* Finds the channels of processes that were not invited, or cannot reach the socket. */
static void search(struct channel_source *channels)
{
	int parts =
		channels->listener.language ? SEARCH_PARTS_FOR_SAMPLES : SEARCH_PARTS_FOR_LABELS;

	process_search_run(&channels->search, parts, search_process, channels);
}

static void drain(struct channel_source *channels, bool reviews)
{
	int64_t now = host_now(channels->host);

	receive(channels);
	channels->listener.allowance = BYTES_A_DRAIN;
	channels->listener.is_filling_fast = false;
	for (size_t i = channels->readers.count; i--;) {
		struct channel_reader *reader = channels->readers.items[i];
		bool has_ended = !channels->host->thread_exists(channels->host, reader->origin.pid);

		channel_reader_drain(reader, now);
		if (has_ended)
			detach(channels, i);
		else if (reviews)
			channel_reader_review(reader, now);
	}
	if (channels->listener.is_filling_fast)
		channels->fast_until = now + SECOND;
}

static void detach_all(struct channel_source *channels)
{
	while (channels->readers.count)
		detach(channels, channels->readers.count - 1);
}

/* A target with no channel should cost next to nothing. */
static int64_t next_drain(const struct channel_source *channels, int64_t now)
{
	if (!channels->readers.count && !channels->listener.language)
		return channels->search.next;
	return now + (now < channels->fast_until ? FAST_DRAIN_INTERVAL : DRAIN_INTERVAL);
}

/* A thread has written its labels before any sample that should have them. */
static struct error *step(struct observation_source *source, int64_t now)
{
	struct channel_source *channels = CONTAINER_OF(source, struct channel_source, source);
	bool searches = now >= channels->search.next && !source->is_stopping;

	source->horizon = now;
	source->has_ended = source->is_stopping;
	if (searches)
		search(channels);
	source->has_ended |= channels->listener.language && !channels->search.pids.count;
	/* A process that announced itself from now on would take a lease that nobody ends. */
	if (source->has_ended)
		shutdown(channels->listening, SHUT_RD);
	drain(channels, searches);
	if (source->has_ended)
		detach_all(channels);
	source->needs_backend =
		channels->listener.language && !source->has_ended &&
		(channels->unsampled.has_interpreter ||
		 TAPED(channels->host->tape, gate_has_waiter(), "waiter at the gate"));
	source->wakeup = wakeup_on(channels->listening, next_drain(channels, now));
	return NULL;
}

static void drain_on_standby(struct observation_source *source, int64_t now UNUSED)
{
	drain(CONTAINER_OF(source, struct channel_source, source), false);
}

static void summarize(const struct observation_source *source, const struct totals *totals UNUSED)
{
	const struct channel_source *channels = CONTAINER_OF(source, struct channel_source, source);
	const struct channel_listener *listener = &channels->listener;

	if (listener->has_lost_labels)
		cli_notice("labels changed faster than they were read, so some samples have none");
	if (channels->unknown_version)
		cli_notice("a target has version %u of the channel; its labels need a newer "
			   "prof-record",
			   channels->unknown_version);
	if (listener->has_met_busy_sampler)
		cli_notice("a sampler was working for another recorder; it serves one at a time");
	if (listener->has_met_failure)
		cli_notice("a sampler switched itself off; profpipe-%s(3) tells what makes it",
			   source->backend);
	if (listener->language && !listener->has_met_sampler)
		cli_notice("the command loaded no %s sampler; see profpipe-%s(3)", source->backend,
			   source->backend);
	if (channels->unsampled.names.size)
		cli_notice("other programs were left out: %.*s; --lang auto records them too",
			   (int)channels->unsampled.names.size, channels->unsampled.names.bytes);
}

static void destroy(struct observation_source *source)
{
	struct channel_source *channels = CONTAINER_OF(source, struct channel_source, source);

	detach_all(channels);
	descriptor_close(&channels->listening);
	free(channels->readers.items);
	process_search_deinit(&channels->search);
	unsampled_programs_deinit(&channels->unsampled);
	free(channels);
}

static bool has_sampler(const struct channel_source *channels)
{
	for (size_t i = 0; i < channels->readers.count; i++)
		if (channel_reader_has_sampler(channels->readers.items[i]))
			return true;
	return false;
}

static void find_channels(struct channel_source *channels, bool has_command)
{
	AUTO(error) refusal =
		tape_is_playing(channels->host->tape) ?
			NULL :
			discovery_listen(&channels->listener.invitation, &channels->listening);

	/* The search still finds a channel, though later than its first labels. */
	if (refusal) {
		cli_notice("%s; the first labels of each process may be missing", refusal->message);
		descriptor_close(&channels->listening);
		channels->listening = -1;
	}
	search(channels);
	channels->source.needs_backend =
		channels->listener.language &&
		(channels->unsampled.has_interpreter || !(has_command || has_sampler(channels)));
	/* The first search may have read every process, so its cost says nothing of the next. */
	channels->search.next = host_now(channels->host) + SEARCH_INTERVAL;
}

struct error *channel_source_open(const struct source_setup *setup,
				  struct observation_source **result)
{
	const struct record_options *options = setup->options;
	struct channel_source *channels = memory_allocate(1, sizeof(*channels));
	struct host *host = setup->host;

	*channels = (struct channel_source){
		.source = { .step = step,
			    .drain = drain_on_standby,
			    .summarize = summarize,
			    .destroy = destroy,
			    .backend = options->sampler ? options->language : NULL },
		.host = host,
		.listener = { .host = host,
			      .queue = setup->queue,
			      .allowance = BYTES_A_DRAIN,
			      .language = options->sampler,
			      .owner = (uint32_t)TAPED(host->tape, sampling_owner(options),
						       "owner of samplers"),
			      .period = (uint32_t)options->period,
			      .counts_wall_time = options->mode == RECORD_WALL,
			      .opened_at = host_now(host) },
		.listening = -1,
		.unsampled = { host, .language = options->language },
	};
	memcpy(&channels->listener.invitation, options->invitation, sizeof(options->invitation));
	process_search_init(&channels->search, setup->targets);
	find_channels(channels, options->command);
	*result = &channels->source;
	return NULL;
}
