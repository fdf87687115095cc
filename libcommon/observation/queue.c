#include "observation/queue.h"

#include <pthread.h>
#include <stdlib.h>

struct place {
	int64_t time;
	uint64_t arrival;
	struct observation *observation;
};

struct queue {
	pthread_mutex_t lock;
	LIST_OF(struct place) heap;
	uint64_t arrivals;
	size_t size; /* of all the observations held */
	size_t limit;
};

struct queue *queue_create(size_t limit)
{
	struct queue *queue = memory_allocate(1, sizeof(*queue));

	*queue = (struct queue){ .lock = PTHREAD_MUTEX_INITIALIZER, .limit = limit };
	return queue;
}

void queue_destroy(struct queue *queue)
{
	if (!queue)
		return;
	queue_clear(queue);
	free(queue->heap.items);
	free(queue);
}

void queue_clear(struct queue *queue)
{
	while (queue->heap.count)
		free(queue->heap.items[--queue->heap.count].observation);
	queue->size = 0;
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
	return first;
}

bool queue_push(struct queue *queue, struct observation *observation)
{
	pthread_mutex_lock(&queue->lock);
	bool has_room = queue->size <= queue->limit;
	if (!has_room && observation->type == OBSERVED_SAMPLE && !observation->sample.gap) {
		AUTO_FREE struct observation *whole = observation;

		observation = observation_as_lost(whole);
	}
	insert(queue, observation);
	pthread_mutex_unlock(&queue->lock);
	return has_room;
}

unsigned queue_fullness(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	size_t percent = queue->size * 100 / queue->limit;
	pthread_mutex_unlock(&queue->lock);
	return (unsigned)percent;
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
