/* Writes to stdout or stderr from a thread, so that a full disk or a reader that has stopped holds up
 * nothing. */
#pragma once

#include <glib.h>

typedef struct OutputQueue OutputQueue;

/* It lasts as long as the process. `failed` gets errno, on that thread, and may be NULL. */
OutputQueue *output_queue_new(int fd, void (*failed)(int cause));

/* Beyond 64 MB of backlog, the text is dropped. */
void output_queue_add(OutputQueue *queue, const char *text, gsize length);

/* Waits until all is written, or until the monotonic clock reads `deadline`. */
void output_queue_drain(OutputQueue *queue, gint64 deadline);
