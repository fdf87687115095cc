#include "symbolizer.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/dictionary.h"
#include "worker.h"

/* A worker's first crash may be the late effect of another file, so a binary gets a second try. */
enum { CRASHES_TO_DROP_DWARF = 2, CRASHES_TO_GIVE_UP = 3 };

/* Few profiles have more than two binaries that are slow to read. */
enum { WORKER_COUNT = 2 };

struct worker {
	pid_t pid; /* or 0 */
	int socket;
	struct job *job; /* that it is doing, or NULL */
};

struct binary_state {
	size_t number;	       /* counted from 1 */
	struct worker *worker; /* that has it open; NULL at first */
	unsigned crashes;      /* of workers that were reading it */
};

struct job {
	struct lookup_request request;
	struct lookup_reply *reply;
	struct binary_state *binary;
	bool is_taken;
};

struct symbolizer {
	const struct search_paths *paths;
	bool uses_cache;
	struct worker workers[WORKER_COUNT];
	struct dictionary binaries; /* their states */
};

struct symbolizer *symbolizer_create(const struct search_paths *paths, bool uses_cache)
{
	struct symbolizer *symbolizer = memory_allocate(1, sizeof(*symbolizer));

	symbolizer->paths = paths;
	symbolizer->uses_cache = uses_cache;
	return symbolizer;
}

static struct error *start_worker(const struct symbolizer *symbolizer, struct worker *worker)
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
	worker->pid = child;
	worker->socket = ends[0];
	return NULL;
}

/* Its socket must have been closed. */
static void wait_for_worker(struct worker *worker)
{
	while (worker->pid && waitpid(worker->pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	worker->pid = 0;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	for (size_t i = 0; i < WORKER_COUNT; i++)
		if (symbolizer->workers[i].pid)
			close(symbolizer->workers[i].socket);
	for (size_t i = 0; i < WORKER_COUNT; i++)
		wait_for_worker(&symbolizer->workers[i]);
	dictionary_deinit(&symbolizer->binaries);
	free(symbolizer);
}

static struct binary_state *find_state(struct symbolizer *symbolizer,
				       const struct binary_identity *binary)
{
	SCOPED(buffer) key = { 0 };

	buffer_add_sized(&key, binary->build_id, binary->build_id_size);
	buffer_printf(&key, "%" PRIu64 " %" PRId64 " %s", binary->size, binary->time, binary->path);
	struct binary_state *state =
		dictionary_record(&symbolizer->binaries, key.bytes, key.size, sizeof(*state));

	if (!state->number)
		state->number = symbolizer->binaries.entries.count;
	return state;
}

/* The reply may have come from the symbol tables alone, or may be missing. */
static void finish_job(struct worker *worker, struct error *failure)
{
	struct job *job = TAKE(worker->job);
	struct lookup_reply *reply = job->reply;
	AUTO(error) error = failure;

	if (!error && job->binary->crashes >= CRASHES_TO_DROP_DWARF)
		error = error_create(
			"its debug information is damaged or too large: reading it crashed");
	if (error)
		reply->problem = arena_text(&reply->arena, error->message);
	if (!reply->locations)
		reply->locations = arena_allocate(&reply->arena, job->request.count,
						  sizeof(struct source_location));
}

static void reap_worker(struct worker *worker)
{
	close(worker->socket);
	wait_for_worker(worker);
	worker->job->reply->locations = NULL;
	worker->job->binary->crashes++;
}

/* Sends the worker its job, or finishes a job that cannot be done. */
static void send_job(const struct symbolizer *symbolizer, struct worker *worker)
{
	struct job *job = worker->job;
	struct error *error = NULL;

	while (job->binary->crashes < CRASHES_TO_GIVE_UP) {
		if (!worker->pid && (error = start_worker(symbolizer, worker)))
			break;
		if (job->binary->crashes >= CRASHES_TO_DROP_DWARF)
			job->request.sources = USE_SYMBOL_TABLES;
		if (request_send(worker->socket, &job->request))
			return;
		reap_worker(worker);
	}
	finish_job(worker, error);
}

/* A binary stays with the worker that was free when it first came up. */
static void find_work(const struct symbolizer *symbolizer, struct worker *worker, struct job *jobs,
		      size_t count)
{
	for (struct job *job = jobs; job < jobs + count && !worker->job; job++) {
		if (job->is_taken || (job->binary->worker && job->binary->worker != worker))
			continue;
		job->is_taken = true;
		job->request.binary_number = job->binary->number;
		job->binary->worker = worker;
		worker->job = job;
		send_job(symbolizer, worker);
	}
}

static void receive_reply(const struct symbolizer *symbolizer, struct worker *worker)
{
	if (reply_receive(worker->socket, worker->job->request.count, worker->job->reply)) {
		finish_job(worker, NULL);
		return;
	}
	reap_worker(worker);
	send_job(symbolizer, worker);
}

/* Returns false once all jobs are done. */
static bool advance(struct symbolizer *symbolizer, struct job *jobs, size_t count)
{
	struct pollfd sockets[WORKER_COUNT];
	bool is_busy = false;

	for (size_t i = 0; i < WORKER_COUNT; i++) {
		struct worker *worker = &symbolizer->workers[i];

		find_work(symbolizer, worker, jobs, count);
		sockets[i] = (struct pollfd){ worker->job ? worker->socket : -1, POLLIN, 0 };
		is_busy |= worker->job != NULL;
	}
	if (is_busy && poll(sockets, WORKER_COUNT, -1) > 0)
		for (size_t i = 0; i < WORKER_COUNT; i++)
			if (sockets[i].revents && symbolizer->workers[i].job)
				receive_reply(symbolizer, &symbolizer->workers[i]);
	return is_busy;
}

/* The largest first, so that no worker begins a long job when the others have nearly finished. */
static int compare_sizes(const void *first, const void *second)
{
	const struct job *left = first;
	const struct job *right = second;

	return COMPARE(right->request.count, left->request.count);
}

void symbolizer_look_up(struct symbolizer *symbolizer, const struct lookup_request *requests,
			struct lookup_reply *replies, size_t count)
{
	AUTO_FREE struct job *jobs = memory_allocate(count, sizeof(*jobs));

	for (size_t i = 0; i < count; i++)
		jobs[i] = (struct job){ requests[i], &replies[i],
					find_state(symbolizer, &requests[i].binary), false };
	SORT(jobs, count, compare_sizes);
	while (advance(symbolizer, jobs, count))
		continue;
}
