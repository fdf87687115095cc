#include "prof-record/driver.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/host/thread.h"

/* A CPU that was offline, or outside the cpuset, may be neither by now. */
#define PINNING_INTERVAL SECOND

#define USUAL_RESCUE_INTERVAL (10 * MILLISECOND)

enum { MAX_OTHER_DESCRIPTORS = 4 };

struct reader_thread {
	struct driver *driver;
	size_t index;
	pthread_t thread;
};

struct driver {
	struct source_set *set;
	struct observation_source *backend;
	struct tape *tape;
	pthread_mutex_t locks[MAX_SOURCES]; /* keep each source's rescue apart from its steps */
	struct error *failure;

	int stop; /* an eventfd, which ends the threads */
	int standby_timer;
	bool has_standby;
	pthread_t standby;
	struct reader_thread *readers;
	size_t reader_count;
	cpu_set_t own_cpus;
};

static struct timespec to_timespec(int64_t time)
{
	return (struct timespec){ time / SECOND, time % SECOND };
}

static void await(struct pollfd *awaited, size_t count, int64_t deadline)
{
	struct timespec timeout = to_timespec(deadline - clock_now());

	if (timeout.tv_sec < 0 || timeout.tv_nsec < 0)
		timeout = to_timespec(0);
	ppoll(awaited, count, deadline == INT64_MAX ? NULL : &timeout, NULL);
}

/* For the other threads. Returns false once they are to end. */
static bool await_wakeup(const struct driver *driver, struct wakeup wakeup)
{
	struct pollfd awaited[] = { { driver->stop, POLLIN, 0 }, { wakeup.descriptor, POLLIN, 0 } };

	await(awaited, COUNT_OF(awaited), wakeup.deadline);
	return !awaited[0].revents;
}

static void *stand_by(void *argument)
{
	struct driver *driver = argument;
	uint64_t expiries;

	while (await_wakeup(driver, wakeup_on(driver->standby_timer, INT64_MAX))) {
		if (read(driver->standby_timer, &expiries, sizeof(expiries)) < 0)
			continue;
		for (size_t i = 0; i < driver->set->count; i++) {
			struct observation_source *source = driver->set->sources[i];

			if (!source->rescue || pthread_mutex_trylock(&driver->locks[i]) != 0)
				continue;
			if (!source->has_ended)
				source->rescue(source, clock_now());
			pthread_mutex_unlock(&driver->locks[i]);
		}
	}
	return NULL;
}

static void set_standby_timer(const struct driver *driver, int64_t interval)
{
	struct itimerspec times = { to_timespec(interval), to_timespec(interval) };

	if (driver->has_standby)
		timerfd_settime(driver->standby_timer, 0, &times, NULL);
}

/*
 * The lowest real-time priority preempts every ordinary thread, and no real-time one. It is taken
 * only where the recorder has raised itself, and not by a reader that needs its timer's slack.
 * Returns whether it was.
 */
static bool take_priority(const struct observation_source *backend)
{
	return getpriority(PRIO_PROCESS, 0) == PRIO_MIN && !backend->rules.hides_kernel &&
	       pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }) == 0;
}

static void pin_to(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET((size_t)cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
}

static void *run_reader(void *argument)
{
	const struct reader_thread *reader = argument;
	const struct driver *driver = reader->driver;
	struct observation_source *backend = driver->backend;
	int cpu = backend->reader_cpus.items[reader->index];
	int64_t next_pinning = clock_now() + PINNING_INTERVAL;
	int64_t slack = 0;
	struct wakeup wakeup;
	char name[48] = "";
	bool is_real_time = take_priority(backend);

	pin_to(cpu);
	do {
		struct cpu_thread thread = { reader->index, sched_getcpu() == cpu, is_real_time };

		if (driver->tape)
			snprintf(name, sizeof(name), "reader %zu%s%s", thread.index,
				 thread.is_pinned ? "" : " unpinned",
				 is_real_time ? " real-time" : "");
		tape_begin_step(driver->tape, name);
		wakeup = backend->read_cpu(backend, thread);
		tape_end_step(driver->tape);
		if (!thread.is_pinned && clock_now() >= next_pinning) {
			pin_to(cpu);
			next_pinning = clock_now() + PINNING_INTERVAL;
		}
		if (wakeup.slack && wakeup.slack != slack)
			prctl(PR_SET_TIMERSLACK, slack = wakeup.slack);
	} while (await_wakeup(driver, wakeup));
	return NULL;
}

struct error *driver_create(struct source_set *sources, struct process_model *model,
			    struct driver **result)
{
	struct driver *driver = *result = memory_allocate(1, sizeof(*driver));

	*driver = (struct driver){
		.set = sources,
		.backend = sources->sources[0],
		.tape = sources->setups[0].host->tape,
		.stop = eventfd(0, EFD_CLOEXEC),
		.standby_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
	};
	if (driver->stop < 0 || driver->standby_timer < 0)
		return error_system(errno, "cannot make an event descriptor");
	sched_getaffinity(0, sizeof(driver->own_cpus), &driver->own_cpus);
	for (size_t i = 0; i < sources->count; i++)
		if (sources->sources[i]->start)
			sources->sources[i]->start(sources->sources[i], model);

	/* A tape has whole steps, and a rescue would come in the middle of one. */
	if (driver->tape)
		return NULL;
	TRY(thread_start("standby", stand_by, driver, &driver->standby));
	driver->has_standby = true;
	return NULL;
}

struct error *driver_start_readers(struct driver *driver)
{
	size_t count = tape_is_playing(driver->tape) ? 0 : driver->backend->reader_cpus.count;

	driver->readers = memory_allocate(count, sizeof(*driver->readers));
	for (; driver->reader_count < count; driver->reader_count++) {
		struct reader_thread *reader = &driver->readers[driver->reader_count];

		*reader = (struct reader_thread){ .driver = driver, .index = driver->reader_count };
		TRY(thread_start("reader", run_reader, reader, &reader->thread));
	}
	return NULL;
}

static void end_threads(struct driver *driver)
{
	eventfd_write(driver->stop, 1);
	/* A real-time thread may be keeping a reader from its CPU. */
	for (size_t i = 0; i < driver->reader_count; i++) {
		pthread_setschedparam(driver->readers[i].thread, SCHED_OTHER,
				      &(struct sched_param){ 0 });
		pthread_setaffinity_np(driver->readers[i].thread, sizeof(driver->own_cpus),
				       &driver->own_cpus);
	}
	while (driver->reader_count)
		pthread_join(driver->readers[--driver->reader_count].thread, NULL);
	if (driver->has_standby)
		pthread_join(driver->standby, NULL);
	driver->has_standby = false;
}

void driver_destroy(struct driver *driver)
{
	if (!driver)
		return;
	end_threads(driver);
	descriptor_close(&driver->stop);
	descriptor_close(&driver->standby_timer);
	error_destroy(driver->failure);
	free(driver->readers);
	free(driver);
}

static bool play_to_next_step(struct driver *driver)
{
	struct observation_source *backend = driver->backend;
	const char *name;

	while ((name = tape_play_step(driver->tape)) && text_has_prefix(name, "reader ")) {
		char *rest = NULL;
		size_t index = strtoul(name + strlen("reader "), &rest, 10);

		if (index < backend->reader_cpus.count)
			backend->read_cpu(backend,
					  (struct cpu_thread){ index, !strstr(rest, "unpinned"),
							       strstr(rest, "real-time") != NULL });
	}
	return name && !strcmp(name, "step");
}

bool driver_wait(struct driver *driver, int64_t deadline, const int *descriptors, size_t count)
{
	struct pollfd awaited[MAX_OTHER_DESCRIPTORS + MAX_SOURCES];
	size_t total = 0;

	if (tape_is_playing(driver->tape))
		return play_to_next_step(driver);
	for (; total < count; total++)
		awaited[total] = (struct pollfd){ descriptors[total], POLLIN, 0 };
	for (size_t i = 0; i < driver->set->count; i++) {
		const struct observation_source *source = driver->set->sources[i];

		if (source->has_ended)
			continue;
		awaited[total++] = (struct pollfd){ source->wakeup.descriptor, POLLIN, 0 };
		deadline = MIN(deadline, source->wakeup.deadline);
	}
	await(awaited, total, deadline);
	return true;
}

int64_t driver_begin_step(struct driver *driver, int64_t now)
{
	int64_t needed = driver->backend->rescue_interval;
	int64_t horizon = now;

	set_standby_timer(driver,
			  needed ? MIN(needed, USUAL_RESCUE_INTERVAL) : USUAL_RESCUE_INTERVAL);
	for (size_t i = 0; i < driver->set->count; i++) {
		struct observation_source *source = driver->set->sources[i];

		pthread_mutex_lock(&driver->locks[i]);
		struct error *error = source->has_ended ? NULL : source->step(source, now);

		source->has_ended |= error != NULL;
		if (!source->has_ended)
			horizon = MIN(horizon, source->horizon);
		pthread_mutex_unlock(&driver->locks[i]);
		driver->failure = error_first(driver->failure, error);
	}
	return horizon;
}

const struct observation *driver_borrow(struct driver *driver, int64_t horizon)
{
	if (!driver->backend->lend)
		return NULL;
	pthread_mutex_lock(&driver->locks[0]);
	const struct observation *lent = driver->backend->lend(driver->backend, horizon);

	pthread_mutex_unlock(&driver->locks[0]);
	return lent;
}

void driver_end_step(struct driver *driver)
{
	for (size_t i = 0; i < driver->set->count; i++) {
		struct observation_source *source = driver->set->sources[i];

		pthread_mutex_lock(&driver->locks[i]);
		if (source->follow_up && !source->has_ended)
			source->follow_up(source);
		pthread_mutex_unlock(&driver->locks[i]);
	}
	set_standby_timer(driver, 0);
}

bool driver_is_done(const struct driver *driver)
{
	return driver->failure || driver->backend->has_ended;
}

void driver_stop(struct driver *driver)
{
	end_threads(driver);
	for (size_t i = 0; i < driver->set->count; i++)
		driver->set->sources[i]->is_stopping = true;
}

bool driver_has_stopped(const struct driver *driver)
{
	for (size_t i = 0; i < driver->set->count; i++)
		if (!driver->set->sources[i]->has_ended)
			return false;
	return true;
}

struct error *driver_take_failure(struct driver *driver)
{
	return TAKE(driver->failure);
}
