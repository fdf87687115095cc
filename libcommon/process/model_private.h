/* The state of the process model, which model.c updates and model_output.c reports. */
#pragma once

#include "process/binary_set.h"
#include "process/model.h"
#include "process/resolver.h"
#include "process/user_tasks.h"

struct process_model {
	struct process_model_options options;
	struct catalog catalog;
	struct binary_set binaries;
	struct task_table tasks;
	struct stack_resolver resolver;
	struct accounts accounts;
	struct user_task_tally user_tasks;
	struct label_draft labels;
	struct id_list blocked; /* threads whose waits have lacked a stack, newest last */
	int64_t time;
	int64_t tidied_at;
};

/* Gives the output a process record. */
void model_announce_process(struct process_model *model, struct process *process);

/* Gives the output the sample for a charge to the account of one of the model's tasks. */
void model_emit_sample(struct accounts *accounts, struct account *account,
		       const struct charge *charge);
