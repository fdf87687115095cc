#include "observation/queue.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* With less than this waiting, the taker's own clock is soon enough. */
enum { WAKING_SIZE = 1 << 20 };

struct lane {
	struct queue *queue;
	struct lane *next;
	int64_t horizon;
	bool stands_aside;
};

struct place {
	int64_t time;
	uint64_t arrival;
	struct observation *observation;
};

struct queue {
	pthread_mutex_t lock;
	struct lane *lanes;
	LIST_OF(struct place) heap;
	uint64_t arrivals;
	size_t size;	 /* of all the observations held */
	size_t mappings; /* among them: their files must be opened before they can vanish */
	size_t limit;
	enum queue_waking waking;
	int descriptor;
};

struct error *queue_create(size_t limit, enum queue_waking waking, struct queue **result)
{
	int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (descriptor < 0)
		return error_system(errno, "cannot make an event descriptor");
	*result = memory_allocate(1, sizeof(**result));
	**result = (struct queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
				   .limit = limit,
				   .waking = waking,
				   .descriptor = descriptor };
	return NULL;
}

void queue_destroy(struct queue *queue)
{
	if (!queue)
		return;
	while (queue->lanes) {
		AUTO_FREE struct lane *lane = queue->lanes;

		queue->lanes = lane->next;
	}
	for (size_t i = 0; i < queue->heap.count; i++)
		free(queue->heap.items[i].observation);
	free(queue->heap.items);
	close(queue->descriptor);
	free(queue);
}

void queue_reset(struct queue *queue)
{
	for (struct lane *lane = queue->lanes; lane; lane = lane->next)
		lane_advance(lane, INT64_MAX);
	for (struct observation *next; (next = queue_pop(queue, INT64_MAX));)
		free(next);
}

struct lane *queue_add_lane(struct queue *queue)
{
	struct lane *lane = memory_allocate(1, sizeof(*lane));

	pthread_mutex_lock(&queue->lock);
	*lane = (struct lane){ .queue = queue, .next = queue->lanes };
	queue->lanes = lane;
	pthread_mutex_unlock(&queue->lock);
	return lane;
}

static bool precedes(const struct place *first, const struct place *second)
{
	return first->time != second->time ? first->time < second->time :
					     first->arrival < second->arrival;
}

static void insert(struct queue *queue, struct observation *observation)
{
	struct place place = { observation->time, queue->arrivals++, observation };
	size_t index = queue->heap.count;

	*PUSH(&queue->heap) = place;
	for (; index && precedes(&place, &queue->heap.items[(index - 1) / 2]);
	     index = (index - 1) / 2)
		queue->heap.items[index] = queue->heap.items[(index - 1) / 2];
	queue->heap.items[index] = place;
	queue->size += observation->size;
	queue->mappings += observation->type == OBSERVED_MAPPING;
}

static struct observation *remove_first(struct queue *queue)
{
	struct place *places = queue->heap.items;
	struct observation *first = places[0].observation;
	size_t count = --queue->heap.count;
	size_t index = 0;

	for (size_t child = 1; child < count; index = child, child = 2 * index + 1) {
		if (child + 1 < count && precedes(&places[child + 1], &places[child]))
			child++;
		if (precedes(&places[count], &places[child]))
			break;
		places[index] = places[child];
	}
	places[index] = places[count];
	queue->size -= first->size;
	queue->mappings -= first->type == OBSERVED_MAPPING;
	return first;
}

/* Keeps all that the account of time needs, so that the sample's share counts as lost. */
static struct observation *drop_stack(struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;

	return observation_replace_sample(observation,
					  &(struct observed_sample){ .cause = seen->cause,
								     .gap = GAP_LOST,
								     .weight = seen->weight,
								     .count = seen->count,
								     .state = seen->state });
}

bool lane_push(struct lane *lane, struct observation *observation)
{
	struct queue *queue = lane->queue;

	pthread_mutex_lock(&queue->lock);
	bool has_room = queue->size <= queue->limit;
	if (!has_room && observation->type == OBSERVED_SAMPLE && !observation->sample.gap)
		observation = drop_stack(observation);
	insert(queue, observation);
	pthread_mutex_unlock(&queue->lock);
	return has_room;
}

unsigned lane_fullness(struct lane *lane)
{
	pthread_mutex_lock(&lane->queue->lock);
	size_t percent = lane->queue->size * 100 / lane->queue->limit;
	pthread_mutex_unlock(&lane->queue->lock);
	return (unsigned)percent;
}

void lane_advance(struct lane *lane, int64_t time)
{
	struct queue *queue = lane->queue;

	pthread_mutex_lock(&queue->lock);
	lane->stands_aside = false;
	lane->horizon = GREATER(lane->horizon, time);
	bool wakes = queue->waking == WAKE_AT_ONCE || queue->size > WAKING_SIZE ||
		     queue->mappings || time == INT64_MAX;
	pthread_mutex_unlock(&queue->lock);
	if (wakes)
		eventfd_write(queue->descriptor, 1);
}

void lane_stand_aside(struct lane *lane)
{
	pthread_mutex_lock(&lane->queue->lock);
	lane->stands_aside = true;
	pthread_mutex_unlock(&lane->queue->lock);
}

int queue_descriptor(const struct queue *queue)
{
	return queue->descriptor;
}

int64_t queue_horizon(struct queue *queue)
{
	int64_t horizon = INT64_MAX;
	eventfd_t wakings;

	eventfd_read(queue->descriptor, &wakings);
	pthread_mutex_lock(&queue->lock);
	for (const struct lane *lane = queue->lanes; lane; lane = lane->next)
		if (lane->horizon < horizon && !lane->stands_aside)
			horizon = lane->horizon;
	pthread_mutex_unlock(&queue->lock);
	return horizon;
}

struct observation *queue_pop(struct queue *queue, int64_t horizon)
{
	struct observation *observation = NULL;

	pthread_mutex_lock(&queue->lock);
	if (queue->heap.count && queue->heap.items[0].time <= horizon)
		observation = remove_first(queue);
	pthread_mutex_unlock(&queue->lock);
	return observation;
}
