/* For the processes that the recorder forks to serve it, and that may outlive it. */
#pragma once

/* Blocks all signals, and holds on to no folder, and to no descriptor but `kept`. */
void helper_isolate(int kept);
