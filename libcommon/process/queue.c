#include "process/queue.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* With less than this waiting, the taker's own clock is soon enough. */
enum { WAKING_SIZE = QUEUE_LIMIT / 8 };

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
	struct {
		struct place *items;
		size_t count;
		size_t capacity;
	} heap;
	uint64_t arrivals;
	size_t size;	       /* of all the observations held */
	size_t mappings;       /* among them: their files must be opened before they can vanish */
	uint64_t dropped_time; /* for which there was not even room to say whose it was */
	int descriptor;
};

struct error *queue_create(struct queue **result)
{
	int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (descriptor < 0)
		return error_system(errno, "cannot make an event descriptor");
	*result = memory_allocate(1, sizeof(**result));
	**result = (struct queue){ .lock = PTHREAD_MUTEX_INITIALIZER, .descriptor = descriptor };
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

/* Returns what goes in a full queue in place of `observation`, if anything. */
static struct observation *shed(struct queue *queue, struct observation *observation)
{
	uint64_t weight = observation_weight(observation);

	/* Later stacks depend on whatever has no weight, such as a mapping. */
	if (!weight)
		return observation;

	AUTO_FREE struct observation *dropped = observation;
	if (queue->size > QUEUE_LIMIT + QUEUE_LIMIT / 4) {
		queue->dropped_time += weight;
		return NULL;
	}
	if (dropped->type == OBSERVED_GAP)
		return TAKE(dropped);
	return observation_of_gap(dropped->time, dropped->pid, dropped->tid, GAP_LOST, weight);
}

bool lane_push(struct lane *lane, struct observation *observation)
{
	struct queue *queue = lane->queue;

	pthread_mutex_lock(&queue->lock);
	bool has_room = queue->size <= QUEUE_LIMIT;
	if (!has_room)
		observation = shed(queue, observation);
	if (observation)
		insert(queue, observation);
	pthread_mutex_unlock(&queue->lock);
	return has_room;
}

void lane_advance(struct lane *lane, int64_t time)
{
	struct queue *queue = lane->queue;

	pthread_mutex_lock(&queue->lock);
	lane->stands_aside = false;
	if (time > lane->horizon)
		lane->horizon = time;
	bool wakes = queue->size > WAKING_SIZE || queue->mappings || time == INT64_MAX;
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
	bool due = queue->heap.count && queue->heap.items[0].time <= horizon;
	if (due && queue->dropped_time) {
		observation = observation_of_gap(queue->heap.items[0].time, UNKNOWN_ID, UNKNOWN_ID,
						 GAP_LOST, queue->dropped_time);
		queue->dropped_time = 0;
	} else if (due) {
		observation = remove_first(queue);
	}
	pthread_mutex_unlock(&queue->lock);
	return observation;
}
