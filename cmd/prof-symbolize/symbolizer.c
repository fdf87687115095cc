#include "symbolizer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/dictionary.h"
#include "worker.h"

/* A worker's first death may be the late effect of another file, so a binary gets a second try. */
enum { DEATHS_TO_DROP_DWARF = 2, DEATHS_TO_GIVE_UP = 3 };

struct symbolizer {
	const struct search_paths *paths;
	bool uses_cache;
	pid_t worker; /* or 0 */
	int socket;
	struct dictionary deaths; /* of workers, by the binary that they were reading */
};

struct symbolizer *symbolizer_create(const struct search_paths *paths, bool uses_cache)
{
	struct symbolizer *symbolizer = memory_allocate(1, sizeof(*symbolizer));

	symbolizer->paths = paths;
	symbolizer->uses_cache = uses_cache;
	return symbolizer;
}

static struct error *start_worker(struct symbolizer *symbolizer)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		return error_system(errno, "cannot start a process to read it");
	pid_t child = fork();

	if (child == 0)
		worker_run(ends[1], symbolizer->paths, symbolizer->uses_cache);
	int code = errno;

	close(ends[1]);
	if (child < 0) {
		close(ends[0]);
		return error_system(code, "cannot start a process to read it");
	}
	symbolizer->worker = child;
	symbolizer->socket = ends[0];
	return NULL;
}

static void end_worker(struct symbolizer *symbolizer)
{
	close(symbolizer->socket);
	while (waitpid(symbolizer->worker, NULL, 0) < 0 && errno == EINTR)
		continue;
	symbolizer->worker = 0;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	if (symbolizer->worker)
		end_worker(symbolizer);
	dictionary_deinit(&symbolizer->deaths);
	free(symbolizer);
}

/* May fill `reply` from the symbol tables alone, and still return an error. */
static struct error *ask_workers(struct symbolizer *symbolizer, struct lookup_request request,
				 struct lookup_reply *reply)
{
	SCOPED(buffer) key = { 0 };

	request_encode_binary(&request, &key);
	const union dictionary_value *known =
		dictionary_find(&symbolizer->deaths, key.bytes, key.size);
	uint64_t deaths = known ? known->number : 0;

	while (deaths < DEATHS_TO_GIVE_UP) {
		if (!symbolizer->worker)
			TRY(start_worker(symbolizer));
		if (deaths >= DEATHS_TO_DROP_DWARF)
			request.sources = USE_SYMBOL_TABLES;
		if (request_send(symbolizer->socket, &request) &&
		    reply_receive(symbolizer->socket, request.count, reply))
			break;
		end_worker(symbolizer);
		reply->locations = NULL;
		dictionary_at(&symbolizer->deaths, key.bytes, key.size)->number = ++deaths;
	}
	if (deaths < DEATHS_TO_DROP_DWARF)
		return NULL;
	return error_create("its debug information is damaged or too large: reading it crashed");
}

void symbolizer_look_up(struct symbolizer *symbolizer, const struct lookup_request *request,
			struct lookup_reply *reply)
{
	AUTO(error) error = ask_workers(symbolizer, *request, reply);
	struct arena *arena = &reply->arena;

	if (error)
		reply->problem = arena_copy_text(arena, error->message, strlen(error->message));
	if (!reply->locations)
		reply->locations =
			arena_allocate(arena, request->count, sizeof(struct source_location));
}
