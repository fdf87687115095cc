#include "feed.h"

#include <signal.h>

#include "base/clock.h"
#include "formats/input.h"
#include "view.h"

static struct profile *create_profile(const struct top_options *options)
{
	return profile_create(top_view_detail(options), options->by.label_key);
}

static struct error *add_event(struct feed *feed, const struct event *event)
{
	if (event->type == EVENT_BEGIN) {
		catalog_deinit(&feed->texts);
		feed->header = catalog_header(&feed->texts, event->header);
	}
	TRY(profile_add(feed->next, event));
	/* A profile must hear of each segment's end, after which the reader reuses its frames. */
	if (!feed->is_paused || event->type != EVENT_SAMPLE)
		TRY(profile_add(feed->shown, event));
	if (event->type != EVENT_FLUSH ||
	    clock_now() - feed->next_since < feed->options->window / 2)
		return NULL;

	profile_destroy(feed->is_paused ? feed->next : feed->shown);
	if (!feed->is_paused)
		feed->shown = feed->next;
	feed->next = create_profile(feed->options);
	feed->next_since = clock_now();
	return profile_add(feed->next,
			   &(struct event){ .type = EVENT_BEGIN, .header = &feed->header });
}

static void *read_events(void *argument)
{
	struct feed *feed = argument;
	bool has_ended = false;

	while (!has_ended) {
		struct event event;

		/* It may be cancelled only while it waits for input. */
		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
		struct error *error = reader_next(feed->reader, &event);

		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
		pthread_mutex_lock(&feed->lock);
		feed->error = error || event.type == EVENT_DONE ? error : add_event(feed, &event);
		has_ended = feed->has_ended = feed->error || event.type == EVENT_DONE;
		pthread_mutex_unlock(&feed->lock);
	}
	return NULL;
}

static void release(struct feed *feed)
{
	reader_destroy(feed->reader);
	profile_destroy(feed->shown);
	profile_destroy(feed->next);
	catalog_deinit(&feed->texts);
}

struct error *feed_start(struct feed *feed, struct inputs *inputs,
			 const struct top_options *options)
{
	sigset_t all;
	sigset_t before;

	*feed = (struct feed){ .lock = PTHREAD_MUTEX_INITIALIZER,
			       .shown = create_profile(options),
			       .options = options,
			       .reader = trimmer_open(input_open(inputs, NULL), &options->rules),
			       .next = create_profile(options),
			       .next_since = clock_now() };

	/* Signals are for the thread that has the terminal. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int code = pthread_create(&feed->thread, NULL, read_events, feed);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (code)
		release(feed);
	return code ? error_system(code, "cannot start a thread") : NULL;
}

struct error *feed_stop(struct feed *feed)
{
	pthread_cancel(feed->thread);
	pthread_join(feed->thread, NULL);
	release(feed);
	return feed->error;
}
