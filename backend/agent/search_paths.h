/* Where the agent looks for programs, and they for their libraries. */
#pragma once

/* Drops the folders of shared file systems from PATH and LD_LIBRARY_PATH, without touching them: a thread
 * that is stuck on a stalled one would keep the agent, and its step, alive. Call it before there are threads.
 */
void search_paths_keep_local(void);
