#include "stream/lifecycle.h"

#include <string.h>
#include <sys/wait.h>

struct process_status process_status_from_wait(int wait_status)
{
	if (WIFEXITED(wait_status))
		return (struct process_status){ EXIT_KIND_CODE, (uint8_t)WEXITSTATUS(wait_status) };
	if (WIFSIGNALED(wait_status))
		return (struct process_status){ EXIT_KIND_SIGNAL, (uint8_t)WTERMSIG(wait_status) };
	return (struct process_status){ 0 };
}

void process_status_describe(struct buffer *text, struct process_status status)
{
	if (status.kind == EXIT_KIND_CODE)
		buffer_printf(text, "exited with status %u", status.number);
	else if (status.kind == EXIT_KIND_SIGNAL)
		buffer_printf(text, "was killed by signal %u (%s)", status.number,
			      strsignal(status.number));
	else
		buffer_add_text(text, "has no known exit status");
}
