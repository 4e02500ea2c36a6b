/* A process's wait, followed to its end and put into words that follow "waiting for". The caller frees each.
 */
#pragma once

#include "backend/judge/thread_table.h"

/* The way from the main thread to the lead: "its thread 78, which is in flush, log.c:12". NULL if there is
 * nothing to tell. */
char *wait_words_of_chain(const ThreadTable *table);

/* The file, pipe, socket or child that a thread waits for; NULL if there is nothing to add to the wait's
 * kind. */
char *wait_words_of_object(const ThreadHistory *thread);

/* What a sleeping loop looks for between its sleeps, or NULL. Sets `is_lock` if that is a lock file. */
char *wait_words_of_turn(const ThreadHistory *thread, gboolean *is_lock);

/* Of a thread at a debugger's prompt; else NULL. */
char *wait_words_of_prompt(const ThreadHistory *thread);

/* "its child, pid 78 (python), which is in load, data.py:12", from the child's latest look. */
char *wait_words_of_child(Observation *child, const Look *look);
