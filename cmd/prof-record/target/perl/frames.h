/* Walks and names the stack of a Perl interpreter. */
#pragma once

#define PERL_NO_GET_CONTEXT
#include <EXTERN.h>
#include <perl.h>

#include "prof-record/target/sampler/stack.h"

void frames_walk(pTHX_ struct script_stack *stack);
