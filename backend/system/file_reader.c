#include "backend/system/file_reader.h"

#include "backend/system/background.h"
#include "rmgr/base/error.h"

typedef struct {
    char *path;
    gsize most;
    FileReadDone done;
    gpointer data;
    FilePart part;
    GError *error;
} Reading;

static void work(gpointer task)
{
    Reading *reading = task;
    file_part_read(&reading->part, reading->path, reading->most, &reading->error);
}

static void finish(gpointer task, gboolean late)
{
    const Reading *reading = task;
    g_autoptr(GError) timeout = NULL;
    if (late)
        fail(&timeout, RANKTOP_ERROR_TIMEOUT, "%s does not answer: its file system may be stalled",
             reading->path);
    const GError *error = late ? timeout : reading->error;
    reading->done(error ? NULL : &reading->part, error, reading->data);
}

static void reading_free(gpointer task)
{
    Reading *reading = task;
    g_free(reading->path);
    g_string_free(reading->part.bytes, TRUE);
    g_clear_error(&reading->error);
    g_free(reading);
}

void file_read(const char *path, goffset offset, gsize most, double timeout, GCancellable *cancel,
               FileReadDone done, gpointer data)
{
    static const BackgroundSteps steps = {work, finish, reading_free};
    Reading *reading = g_new0(Reading, 1);
    *reading = (Reading){.path = g_strdup(path), .most = most, .done = done, .data = data};
    reading->part = (FilePart){.bytes = g_string_new(NULL), .offset = offset};
    background_run(&steps, reading, timeout, cancel);
}
