#include "time_line.h"

void time_line_deinit(struct time_line *line)
{
	table_deinit(&line->recordings);
}

/* A header that tells more of its time always wins, so that the line can place all the others. */
static bool is_better_origin(const struct header *header, const struct header *other)
{
	if (header->timed != other->timed)
		return header->timed;
	if (!header->wall_origin != !other->wall_origin)
		return header->wall_origin;
	return header->wall_origin ? header->wall_origin < other->wall_origin :
				     header->clock_origin < other->clock_origin;
}

static void offer_origin(struct time_line *line, const struct header *header)
{
	if (!line->earliest || is_better_origin(header, line->earliest))
		line->earliest = header;
}

void time_line_note(struct time_line *line, const struct header *header)
{
	const struct header *first = table_get(&line->recordings, header->recording_id);

	if (!header->recording_id)
		offer_origin(line, header);
	else if (!first || header->clock_origin < first->clock_origin)
		table_put(&line->recordings, header->recording_id, header);
}

const struct header *time_line_choose_origin(struct time_line *line)
{
	TABLE_FOR_EACH(entry, &line->recordings)
		offer_origin(line, entry->pointer);
	return line->earliest;
}

static int64_t place_origin(const struct header *earliest, const struct header *header)
{
	if (header->wall_origin && earliest->wall_origin)
		return time_add(header->wall_origin, -earliest->wall_origin);
	if (!header->wall_origin && !earliest->wall_origin)
		return time_add(header->clock_origin, -earliest->clock_origin);
	return header->start; /* nothing relates the two, so they begin together */
}

/* Within a recording its own clock rules, since the wall clock can be set. */
int64_t time_line_place(const struct time_line *line, const struct header *header)
{
	const struct header *first = table_get(&line->recordings, header->recording_id);

	if (!first)
		return place_origin(line->earliest, header);
	return time_add(place_origin(line->earliest, first),
			time_add(header->clock_origin, -first->clock_origin));
}
