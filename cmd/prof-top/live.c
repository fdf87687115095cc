#include "live.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "feed.h"
#include "table.h"
#include "view.h"

enum { REFRESH_MILLISECONDS = 500, ESCAPE = 27, DELETE = 127, CONTROL_L = 12 };

#define KEYS "q quit   s sort   / filter   space pause   up, down, Enter callers"

struct live_view {
	struct top_options options; /* the keys change the order */
	struct feed feed;
	struct buffer filter;
	bool is_typing;
	size_t cursor;
	bool is_opening;    /* the function under the cursor, at the next drawing */
	struct buffer open; /* the function whose callers are shown; or empty */
};

static volatile sig_atomic_t fatal_signal;

static void note_signal(int number)
{
	fatal_signal = number;
}

static void paint(struct page *page UNUSED, enum style style, const char *text)
{
	attr_t weight = style == STYLE_FAINT			    ? A_DIM :
			style == STYLE_STRONG || style == STYLE_HOT ? A_BOLD :
								      A_NORMAL;

	/* The last line is for the keys. */
	if (getcury(stdscr) >= LINES - 1)
		return;
	attr_set(weight, (short)(style >= STYLE_WARM && has_colors() ? style : 0), NULL);
	addstr(text);
}

static bool is_wanted(const struct subject *subject, const void *context)
{
	struct live_view *live = (struct live_view *)context;
	const char *name = subject->function ? subject->function->name :
			   subject->name     ?:
					       subject->module;

	if (live->open.size)
		return strcmp(name, buffer_text(&live->open)) == 0;
	return strcasestr(name, buffer_text(&live->filter));
}

static void draw_table(struct live_view *live, struct page *page, const struct rows *rows)
{
	struct table_columns columns = { .key = live->options.by };
	size_t room = (size_t)MAX(LINES - getcury(stdscr) - 3, 1);
	size_t first = live->cursor >= room ? live->cursor - room + 1 : 0;
	size_t count = MIN(rows->count - first, room);

	table_columns_fit(&columns, rows->items + first, count);
	add_titles(page, &columns);
	for (size_t i = first; i < first + count; i++)
		add_row(page, &columns, i == live->cursor ? STYLE_STRONG : STYLE_PLAIN,
			i == live->cursor ? "> " : "  ", rows->items[i]);
}

static void rank(struct live_view *live, const struct top_view *view, struct ranking *ranking)
{
	ranking_init(ranking, view->profile, &view->sections.items[0].stacks, live->options.by);
	ranking_select(ranking, is_wanted, live);
	ranking_sort(ranking, live->options.ordering);
	if (!live->open.size)
		live->cursor = MIN(live->cursor, MAX(ranking->rows.count, 1) - 1);
	if (live->is_opening && !live->open.size && ranking->rows.count) {
		buffer_add_text(&live->open,
				ranking->rows.items[live->cursor]->subject.function->name);
		ranking_select(ranking, is_wanted, live);
	}
	live->is_opening = false;
	if (live->open.size) {
		ranking_break_down(ranking, INTO_CALLS);
		ranking_sort(ranking, live->options.ordering);
	}
}

static void draw_profile(struct live_view *live)
{
	SCOPED(top_view) view;
	SCOPED(ranking) ranking;
	SCOPED(page) page;

	top_view_init(&view, live->feed.shown, &live->options);
	rank(live, &view, &ranking);
	page_init(&page, view.profile, NULL);
	page.paint = paint;
	page.width = (size_t)MAX(COLS - 1, 1);
	add_heading(&page);
	if (!live->open.size)
		draw_table(live, &page, &ranking.rows);
	for (size_t i = 0; live->open.size && i < ranking.rows.count; i++)
		add_function(&page, ranking.rows.items[i]);
}

/* Returns false if the input has failed. */
static bool draw(struct live_view *live)
{
	struct feed *feed = &live->feed;

	erase();
	pthread_mutex_lock(&feed->lock);
	profile_flush(feed->shown);
	if (feed->shown->stacks.count)
		draw_profile(live);
	else
		paint(NULL, STYLE_PLAIN, "No samples yet.");
	attr_set(A_REVERSE, 0, NULL);
	mvprintw(LINES - 1, 0, "%s%s",
		 feed->is_paused ? "paused   " :
		 feed->has_ended ? "ended   " :
				   "",
		 live->is_typing ? "" :
		 live->open.size ? "Esc back   q quit" :
				   KEYS);
	if (live->is_typing || live->filter.size)
		printw("%s/%s", live->is_typing ? "" : "   ", buffer_text(&live->filter));
	bool is_sound = !feed->error;

	pthread_mutex_unlock(&feed->lock);
	refresh();
	return is_sound;
}

static void type_filter(struct live_view *live, int key)
{
	struct buffer *filter = &live->filter;

	if (key == KEY_BACKSPACE || key == DELETE)
		while (filter->size && continues_character((char)filter->bytes[--filter->size]))
			continue;
	else if (key == ESCAPE)
		filter->size = 0;
	else if (key >= ' ' && key <= UINT8_MAX)
		buffer_add_byte(filter, (uint8_t)key);
	live->is_typing = key != ESCAPE && key != '\n';
}

static void press(struct live_view *live, int key)
{
	if (key == 's') {
		live->options.ordering =
			live->options.ordering == SORT_SELF ? SORT_TOTAL : SORT_SELF;
	} else if (key == ' ' || key == 'p') {
		pthread_mutex_lock(&live->feed.lock);
		live->feed.is_paused = !live->feed.is_paused;
		pthread_mutex_unlock(&live->feed.lock);
	} else if (key == '/' || key == ESCAPE || key == KEY_LEFT) {
		live->filter.size = live->open.size && key != '/' ? live->filter.size : 0;
		live->open.size = 0;
		live->is_typing = key == '/';
	} else if (key == '\n' || key == KEY_RIGHT || key == 'c') {
		live->is_opening = live->options.by.grouping == BY_FUNCTION;
	} else if (key == KEY_DOWN || key == 'j') {
		live->cursor++;
	} else if (key == KEY_UP || key == 'k') {
		live->cursor -= live->cursor > 0;
	}
}

static void interact(struct live_view *live)
{
	const char *no_colour = getenv("NO_COLOR");

	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(50);
	timeout(REFRESH_MILLISECONDS);
	if (!(no_colour && *no_colour) && start_color() == OK && use_default_colors() == OK) {
		init_pair(STYLE_WARM, COLOR_YELLOW, -1);
		init_pair(STYLE_HOT, COLOR_RED, -1);
	}
	for (int frame = 0; !fatal_signal && draw(live); frame++) {
		int key = getch();

		/* Earlier commands of the pipeline print their notices on the screen. */
		clearok(stdscr, key == CONTROL_L || frame % 4 == 1);
		if (live->is_typing)
			type_filter(live, key);
		else if (key == 'q')
			break;
		else
			press(live, key);
	}
}

struct error *show_live(const struct top_options *options, struct inputs *inputs)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct live_view live = { .options = *options };

	if (!isatty(STDOUT_FILENO))
		return error_advise(error_create("--live needs a terminal for its output"),
				    "Leave it out to print a table.");
	if (!inputs->count && isatty(STDIN_FILENO))
		return error_advise(
			error_create("--live needs samples"),
			"Pipe them in: prof-record -p PID | prof-symbolize | prof-top --live");
	FILE *keyboard = fopen("/dev/tty", "re");

	if (!keyboard)
		return error_system(errno, "cannot open /dev/tty");
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		sigaction(signals[i], &(struct sigaction){ .sa_handler = note_signal }, NULL);
	setlocale(LC_CTYPE, "");
	SCREEN *screen = newterm(NULL, stdout, keyboard);
	struct error *error = screen ? feed_start(&live.feed, inputs, options) :
				       error_create("cannot use this terminal: TERM is unknown");

	if (!error) {
		interact(&live);
		error = feed_stop(&live.feed);
	}
	if (screen) {
		endwin();
		delscreen(screen);
	}
	fclose(keyboard);
	buffer_deinit(&live.filter);
	buffer_deinit(&live.open);
	if (fatal_signal) {
		signal(fatal_signal, SIG_DFL);
		raise(fatal_signal);
	}
	return error;
}
