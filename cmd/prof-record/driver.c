#include "prof-record/driver.h"

#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/host/thread.h"

/* A CPU that was offline, or outside the cpuset, may be neither by now. */
#define PINNING_INTERVAL SECOND

#define USUAL_DRAIN_INTERVAL (10 * MILLISECOND)

struct reader_thread {
	struct driver *driver;
	size_t index;
	pthread_t thread;
};

static struct timespec to_timespec(int64_t time)
{
	return (struct timespec){ time / SECOND, time % SECOND };
}

static void await(struct pollfd *awaited, size_t count, int64_t deadline)
{
	int64_t left = deadline - clock_now();
	struct timespec timeout = to_timespec(MAX(left, 0));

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
		for (size_t i = 0; i < driver->count; i++) {
			struct observation_source *source = driver->sources[i];

			if (!source->drain || pthread_mutex_trylock(&source->lock) != 0)
				continue;
			if (!source->has_ended)
				source->drain(source, clock_now());
			pthread_mutex_unlock(&source->lock);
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
 * The lowest real-time priority preempts every ordinary thread, and no real-time one. A reader
 * takes it only if the recorder has raised its own priority, and if the kernel is sampled:
 * otherwise it needs timer slack, which real-time threads lack. Returns whether it has.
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
	struct tape *tape = driver->setup->host->tape;
	int cpu = backend->reader_cpus.items[reader->index];
	int64_t next_pinning = clock_now() + PINNING_INTERVAL;
	int64_t slack = 0;
	struct wakeup wakeup;
	char name[48] = "";
	bool is_real_time = take_priority(backend);

	pin_to(cpu);
	do {
		struct cpu_thread thread = { reader->index, sched_getcpu() == cpu, is_real_time };

		if (tape)
			snprintf(name, sizeof(name), "reader %zu%s%s", thread.index,
				 thread.is_pinned ? "" : " unpinned",
				 is_real_time ? " real-time" : "");
		tape_begin_step(tape, name);
		wakeup = backend->read_cpu(backend, thread);
		tape_end_step(tape);
		if (!thread.is_pinned && clock_now() >= next_pinning) {
			pin_to(cpu);
			next_pinning = clock_now() + PINNING_INTERVAL;
		}
		if (wakeup.slack && wakeup.slack != slack)
			prctl(PR_SET_TIMERSLACK, slack = wakeup.slack);
	} while (await_wakeup(driver, wakeup));
	return NULL;
}

struct error *driver_open(struct driver *driver, const struct source_setup *setup)
{
	*driver = (struct driver){
		.setup = setup,
		.stop = eventfd(0, EFD_CLOEXEC),
		.standby_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
	};
	if (driver->stop < 0 || driver->standby_timer < 0)
		return error_system(errno, "cannot make an event descriptor");
	/* The samplers inside scripts send their stacks through the channel. */
	if (!setup->options->sampler) {
		TRY(backend_open(setup, &driver->sources[driver->count]));
		driver->count++;
	}
	TRY(channel_source_open(setup, &driver->sources[driver->count]));
	driver->count++;
	driver->backend = driver->sources[0];
	return NULL;
}

struct error *driver_start(struct driver *driver, struct process_model *model)
{
	sched_getaffinity(0, sizeof(driver->own_cpus), &driver->own_cpus);
	for (size_t i = 0; i < driver->count; i++)
		if (driver->sources[i]->start)
			driver->sources[i]->start(driver->sources[i], model);

	/* A tape has whole steps, and a drain would come in the middle of one. */
	if (driver->setup->host->tape)
		return NULL;
	TRY(thread_start("standby", stand_by, driver, &driver->standby));
	driver->has_standby = true;
	return NULL;
}

struct error *driver_start_readers(struct driver *driver)
{
	size_t count =
		tape_is_playing(driver->setup->host->tape) ? 0 : driver->backend->reader_cpus.count;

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

void driver_close(struct driver *driver)
{
	if (!driver->setup)
		return;
	end_threads(driver);
	while (driver->count--)
		driver->sources[driver->count]->destroy(driver->sources[driver->count]);
	descriptor_close(&driver->stop);
	descriptor_close(&driver->standby_timer);
	error_destroy(driver->failure);
	free(driver->readers);
	*driver = (struct driver){ 0 };
}

static bool play_to_next_step(struct driver *driver)
{
	struct observation_source *backend = driver->backend;
	const char *name;

	while ((name = tape_play_step(driver->setup->host->tape)) &&
	       text_has_prefix(name, "reader ")) {
		char *rest = NULL;
		size_t index = strtoul(name + strlen("reader "), &rest, 10);

		if (index < backend->reader_cpus.count)
			backend->read_cpu(backend,
					  (struct cpu_thread){ index, !strstr(rest, "unpinned"),
							       strstr(rest, "real-time") != NULL });
	}
	return name && !strcmp(name, "step");
}

bool driver_wait(struct driver *driver, int64_t deadline, const struct pollfd *others, size_t count)
{
	struct pollfd awaited[MAX_OTHER_DESCRIPTORS + MAX_SOURCES];
	size_t total = 0;

	if (tape_is_playing(driver->setup->host->tape))
		return play_to_next_step(driver);
	for (; total < count; total++)
		awaited[total] = others[total];
	for (size_t i = 0; i < driver->count; i++) {
		const struct observation_source *source = driver->sources[i];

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
	int64_t needed = driver->backend->drain_interval;
	int64_t horizon = now;

	set_standby_timer(driver,
			  needed ? MIN(needed, USUAL_DRAIN_INTERVAL) : USUAL_DRAIN_INTERVAL);
	for (size_t i = 0; i < driver->count; i++) {
		struct observation_source *source = driver->sources[i];

		pthread_mutex_lock(&source->lock);
		struct error *error = source->has_ended ? NULL : source->step(source, now);

		source->has_ended |= error != NULL;
		if (!source->has_ended)
			horizon = MIN(horizon, source->horizon);
		pthread_mutex_unlock(&source->lock);
		driver->failure = error_first(driver->failure, error);
	}
	return horizon;
}

const struct observation *driver_borrow(struct driver *driver, int64_t horizon)
{
	if (!driver->backend->lend)
		return NULL;
	pthread_mutex_lock(&driver->backend->lock);
	const struct observation *lent = driver->backend->lend(driver->backend, horizon);

	pthread_mutex_unlock(&driver->backend->lock);
	return lent;
}

void driver_end_step(struct driver *driver)
{
	for (size_t i = 0; i < driver->count; i++) {
		struct observation_source *source = driver->sources[i];

		pthread_mutex_lock(&source->lock);
		if (source->follow_up && !source->has_ended)
			source->follow_up(source);
		pthread_mutex_unlock(&source->lock);
	}
	set_standby_timer(driver, 0);
}

void driver_stop(struct driver *driver)
{
	end_threads(driver);
	for (size_t i = 0; i < driver->count; i++)
		driver->sources[i]->is_stopping = true;
}

bool driver_has_stopped(const struct driver *driver)
{
	for (size_t i = 0; i < driver->count; i++)
		if (!driver->sources[i]->has_ended)
			return false;
	return true;
}
