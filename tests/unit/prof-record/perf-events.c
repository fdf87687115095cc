#include "prof-record/sources/perf/source.h"
#include "unit/check.h"

static struct buffer calls;

/* Replaces the C library's, and notes each call: "-3" disables descriptor 3, "+3" enables it. */
int ioctl(int descriptor, unsigned long request, ...);
int ioctl(int descriptor, unsigned long request, ...)
{
	/* musl passes the request as an int. */
	bool enables = (uint32_t)request == PERF_EVENT_IOC_ENABLE;

	buffer_printf(&calls, "%c%d ", enables ? '+' : '-', descriptor);
	return 0;
}

static const char *swap(enum event_role off, enum event_role on)
{
	/* Those of two threads, in the order in which they are opened. */
	struct perf_event events[] = {
		{ 1, .role = ROLE_SHORT_SAMPLES }, { 2, .role = ROLE_SIDEBAND },
		{ 3, .role = ROLE_SAMPLES },	   { 4, .role = ROLE_SHORT_SAMPLES },
		{ 5, .role = ROLE_SIDEBAND },	   { 6, .role = ROLE_SAMPLES },
	};
	static struct perf_source perf;

	perf.events.items = events;
	perf.events.count = COUNT_OF(events);
	calls.size = 0;
	perf_events_swap(&perf, off, on);
	perf.events.items = NULL;
	return buffer_text(&calls);
}

TEST(a_thread_never_has_both_of_its_timers_on)
{
	CHECK_TEXT(swap(ROLE_SAMPLES, ROLE_SHORT_SAMPLES), "-6 +4 -3 +1 ");
	CHECK_TEXT(swap(ROLE_SHORT_SAMPLES, ROLE_SAMPLES), "-1 +3 -4 +6 ");
}

TEST(one_role_can_be_turned_off_or_on_alone)
{
	CHECK_TEXT(swap(ROLE_SAMPLES, ROLE_NONE), "-6 -3 ");
	CHECK_TEXT(swap(ROLE_NONE, ROLE_SAMPLES), "+3 +6 ");
}
