#include "observation/queue.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/time_heap.h"

struct queue {
	pthread_mutex_t lock;
	struct time_heap heap;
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
		free(queue->heap.items[--queue->heap.count].pointer);
	queue->size = 0;
}

bool queue_push(struct queue *queue, struct observation *observation)
{
	pthread_mutex_lock(&queue->lock);
	bool has_room = queue->size <= queue->limit;
	if (!has_room && observation->type == OBSERVED_SAMPLE && !observation->sample.gap) {
		AUTO_FREE struct observation *whole = observation;

		observation = observation_as_lost(whole);
	}
	time_heap_push(&queue->heap,
		       (struct timed_entry){ observation->time, queue->arrivals++, observation });
	queue->size += observation->size;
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
	pthread_mutex_lock(&queue->lock);
	struct observation *observation = time_heap_first(&queue->heap, horizon);

	if (observation) {
		time_heap_remove_first(&queue->heap);
		queue->size -= observation->size;
	}
	pthread_mutex_unlock(&queue->lock);
	return observation;
}
