#include "prof-record/output/rotate.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cli.h"
#include "base/clock.h"

#define TWO_DIGITS "[0-9][0-9]"
#define SIX_DIGITS TWO_DIGITS TWO_DIGITS TWO_DIGITS
#define NAME_PATTERN TWO_DIGITS SIX_DIGITS "T" SIX_DIGITS ".[0-9]" TWO_DIGITS "Z.samples"
#define INCOMPLETE ".part"
#define REFUSED "*.refused*" /* by prof-push, or by the script that ships to Pyroscope */

enum { MAX_TAKEN_NAMES = 1000 };

static struct error *write_to_file(struct sink *sink, const void *bytes, size_t size)
{
	struct rotation *rotation = CONTAINER_OF(sink, struct rotation, sink);

	if (fwrite(bytes, 1, size, rotation->file) != size || fflush(rotation->file) != 0)
		return folder_failure(rotation->folder, rotation->draft_name);
	return NULL;
}

void rotation_init(struct rotation *rotation, const struct folder *folder, uint64_t keep)
{
	*rotation =
		(struct rotation){ .sink.write = write_to_file, .folder = folder, .keep = keep };
}

void rotation_deinit(struct rotation *rotation)
{
	struct stat status;

	if (rotation->file) {
		/* On a full disk these would pile up, and then push whole recordings out. */
		if (fstat(fileno(rotation->file), &status) == 0 && status.st_size == 0)
			folder_remove(rotation->folder, rotation->draft_name);
		fclose(TAKE(rotation->file));
	}
	free(TAKE(rotation->name));
	free(TAKE(rotation->draft_name));
}

/* Names go forward even if the clock is set back, for they decide which file is the oldest. */
static void choose_next_name(struct rotation *rotation, int64_t age)
{
	int64_t start = (clock_read(CLOCK_REALTIME) - age) / MILLISECOND;
	char date[32];
	struct tm fields;

	rotation_deinit(rotation);
	rotation->name_time = MAX(start, rotation->name_time + 1);
	gmtime_r(&(time_t){ rotation->name_time / 1000 }, &fields);
	strftime(date, sizeof(date), "%Y%m%dT%H%M%S", &fields);
	rotation->name = text_format("%s.%03dZ.samples", date, (int)(rotation->name_time % 1000));
	rotation->draft_name = text_format("%s" INCOMPLETE, rotation->name);
}

struct error *rotation_begin_file(struct rotation *rotation, int64_t age)
{
	int descriptor = -1;
	int attempts = 0;

	do {
		choose_next_name(rotation, age);
		descriptor = folder_create(rotation->folder, rotation->draft_name, 0600);
	} while (descriptor < 0 && errno == EEXIST && ++attempts < MAX_TAKEN_NAMES);
	if (descriptor < 0)
		return folder_failure(rotation->folder, rotation->draft_name);
	rotation->file = fdopen(descriptor, "a");
	if (!rotation->file)
		memory_exhausted();
	return NULL;
}

static bool was_refused(const char *name)
{
	return fnmatch(NAME_PATTERN REFUSED, name, 0) == 0;
}

static int has_recording_name(const struct dirent *entry)
{
	return fnmatch(NAME_PATTERN, entry->d_name, 0) == 0 ||
	       fnmatch(NAME_PATTERN INCOMPLETE, entry->d_name, 0) == 0 ||
	       was_refused(entry->d_name);
}

static bool is_own_file(const struct folder *folder, const char *name)
{
	struct stat status;

	return fstatat(folder->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

/* Those of earlier runs count too, or a service that restarts would fill its disk. */
static void remove_oldest(const struct rotation *rotation)
{
	AUTO_FREE struct dirent **entries = NULL;
	AUTO_FREE char *path = text_format("/proc/self/fd/%d", rotation->folder->descriptor);
	int count = scandir(path, &entries, has_recording_name, alphasort);
	uint64_t kept = 1; /* the file just completed, whatever its name */

	while (count > 0) {
		AUTO_FREE struct dirent *entry = entries[--count];

		if (strcmp(entry->d_name, rotation->name) != 0 &&
		    is_own_file(rotation->folder, entry->d_name) && ++kept > rotation->keep &&
		    folder_remove(rotation->folder, entry->d_name) && was_refused(entry->d_name))
			cli_report(error_create(
				"warning: --keep has removed %s/%s, which was set aside",
				rotation->folder->path, entry->d_name));
	}
}

struct error *rotation_complete_file(struct rotation *rotation)
{
	int folder = rotation->folder->descriptor;

	if (fclose(TAKE(rotation->file)) != 0)
		return folder_failure(rotation->folder, rotation->name);
	if (renameat(folder, rotation->draft_name, folder, rotation->name) != 0) {
		if (errno != ENOENT)
			return folder_failure(rotation->folder, rotation->name);
		/* Whoever clears the folder does not mean to end the recording. */
		cli_notice("%s was removed while it was being written", rotation->draft_name);
		return NULL;
	}
	if (rotation->keep)
		remove_oldest(rotation);
	if (rotation->trigger)
		trigger_log(rotation->trigger, "wrote %s", rotation->name);
	return NULL;
}
