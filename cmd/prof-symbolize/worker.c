#include "worker.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "protocol.h"
#include "symbols/cache_folder.h"

enum { MAX_OPEN_BINARIES = 64, MAX_CPU_SECONDS_A_REQUEST = 120 };

struct open_binary {
	size_t number; /* as in requests; 0 for none */
	struct resolver *resolver;
};

struct symbol_worker {
	struct resolver_context context;
	struct open_binary open[MAX_OPEN_BINARIES]; /* the latest used comes first */
};

static struct resolver *resolver_for(struct symbol_worker *worker,
				     const struct lookup_request *request)
{
	struct open_binary *open = worker->open;
	size_t index = 0;

	while (index < MAX_OPEN_BINARIES - 1 && open[index].number != request->binary_number)
		index++;
	struct resolver *resolver = open[index].resolver;

	if (resolver && open[index].number != request->binary_number) {
		resolver_save(resolver);
		resolver_destroy(TAKE(resolver));
	}
	worker->context.naming = request->naming;
	if (!resolver)
		resolver = resolver_create(&request->binary, &worker->context, request->sources);
	memmove(open + 1, open, index * sizeof(*open));
	open[0] = (struct open_binary){ request->binary_number, resolver };
	return resolver;
}

/* A damaged file could keep libdwarf going round for ever. SIGPROF then ends the process. */
static void limit_time(void)
{
	const struct itimerval limit = { .it_value.tv_sec = MAX_CPU_SECONDS_A_REQUEST };

	setitimer(ITIMER_PROF, &limit, NULL);
}

static bool serve_request(struct symbol_worker *worker, int socket)
{
	SCOPED(arena) arena = { 0 };
	struct lookup_request request;

	if (!request_receive(socket, &arena, &request))
		return false;
	limit_time();
	return reply_send(socket, resolver_for(worker, &request), &request);
}

/* Leaves the output, the pipes and Ctrl-C to the parent. The socket becomes descriptor 0. */
static void detach_from_parent(int socket)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGINT, SIG_IGN);
	signal(SIGPROF, SIG_DFL);
	interrupt_set_draft(NULL);
	memory_on_exhaustion(abort);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	dup2(socket, STDIN_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; descriptor++)
		close(descriptor);
}

void worker_run(int socket, const struct search_paths *paths, bool uses_cache)
{
	detach_from_parent(socket);
	struct symbol_worker worker = {
		.context = { .paths = paths,
			     .servers = debuginfod_create(),
			     .cache_folder = uses_cache ? cache_folder_find(true) : NULL },
	};

	while (serve_request(&worker, STDIN_FILENO))
		continue;
	for (size_t i = 0; i < MAX_OPEN_BINARIES && worker.open[i].resolver; i++)
		resolver_save(worker.open[i].resolver);
	debuginfod_destroy(worker.context.servers);
	/* Freeing the resolvers piece by piece would only keep the user waiting. */
	_exit(EXIT_SUCCESS);
}
