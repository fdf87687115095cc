#include "prof-record/sources/channel/invitation.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/installation.h"
#include "prof-record/host/launch.h"
#include "prof-record/sources/channel/reader.h"

struct interpreter {
	const char *language;
	const char *module;
	const char *path_variable;
	const char *options_variable;
	const char *load_option;
};

static const struct interpreter interpreters[] = {
	[SAMPLED_RUBY] = { "ruby", "profpipe.rb", "RUBYLIB", "RUBYOPT", "-rprofpipe" },
	[SAMPLED_PERL] = { "perl", "Profpipe.pm", "PERL5LIB", "PERL5OPT", "-MProfpipe" },
};

/* It is global to the recorder, as is the variable of the environment that names it. */
static int gate = -1;

char *installed_library(const char *name)
{
	AUTO_FREE char *relative = text_format("../lib/profpipe/%s", name);
	AUTO_FREE char *path = installed_command(relative);

	return realpath(path, NULL) ?: TAKE(path);
}

/* Returns false if the sampler was not built. */
static bool load_sampler(const struct interpreter *interpreter)
{
	AUTO_FREE char *folder = installed_library(interpreter->language);
	AUTO_FREE char *module = text_format("%s/%s", folder, interpreter->module);
	AUTO_FREE char *option = text_format("-I%s", folder);

	if (access(module, R_OK) != 0)
		return false;
	prepend_to_variable(interpreter->path_variable, folder, ":");
	prepend_to_variable(interpreter->options_variable, interpreter->load_option, " ");
	/* Scripts set the path for their children, which must not then fail to start. */
	if (!strpbrk(folder, " \t\n"))
		prepend_to_variable(interpreter->options_variable, option, " ");
	return true;
}

static void close_gate(void)
{
	gate = memfd_create(GATE_NAME, MFD_CLOEXEC);

	AUTO_FREE char *path = text_format("/proc/%d/fd/%d", getpid(), gate);

	setenv(GATE_VARIABLE, path, true);
}

bool gate_has_waiter(void)
{
	struct stat status;

	return fstat(gate, &status) == 0 && !status.st_mtime;
}

void gate_open(void)
{
	descriptor_close(&gate);
	gate = -1;
}

uint32_t sampling_owner(const struct record_options *options)
{
	uint64_t hash = hash_bytes(0, options->invitation, PROFPIPE_TOKEN_SIZE);

	/* A trigger makes many recordings under one invitation. */
	return (uint32_t)hash_number(hash, options->trigger ? (uint64_t)clock_now() : 0) | 1;
}

static void ask_for_samples(const struct record_options *options)
{
	AUTO_FREE char *text = text_format(
		"%.*s %u %u %u %d", PROFPIPE_TOKEN_SIZE, options->invitation, options->sampler,
		sampling_owner(options), (uint32_t)options->period, options->mode == RECORD_WALL);

	setenv(SAMPLING_VARIABLE, text, true);
}

struct error *invitation_issue(struct record_options *options)
{
	uint8_t random[sizeof(struct profpipe_invitation) / 2];
	SCOPED(buffer) text = { 0 };

	_Static_assert(sizeof(options->invitation) == sizeof(struct profpipe_invitation), "");
	if (getrandom(random, sizeof(random), 0) < 0)
		return error_system(errno, "cannot get random bytes");
	buffer_add_hex(&text, random, sizeof(random));
	memcpy(options->invitation, text.bytes, sizeof(options->invitation));
	if (!options->command)
		return NULL;
	setenv(PROFPIPE_INVITATION_VARIABLE, buffer_text(&text), true);
	unsetenv(SAMPLING_VARIABLE);
	unsetenv(GATE_VARIABLE);
	if (options->sampler && !load_sampler(&interpreters[options->sampler]))
		options->sampler = SAMPLED_NONE;
	if (options->sampler && !options->trigger) {
		ask_for_samples(options);
		close_gate();
	}
	return NULL;
}
