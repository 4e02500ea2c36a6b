#include "backend/agent/fetch.h"

#include "backend/system/proc.h"

#include <sys/stat.h>

enum {
    FILE_SIZE_LIMIT = 16 << 20,
};

typedef struct {
    pid_t pid;
    pid_t tid;
    char *name; /* below /proc/PID; or else */
    char *path;
    char *bytes;
    gsize length;
} Reading;

static void reading_free(gpointer data)
{
    Reading *reading = data;
    g_free(reading->name);
    g_free(reading->path);
    g_free(reading->bytes);
    g_free(reading);
}

static void read_bytes(gpointer data)
{
    Reading *reading = data;
    struct stat about;
    if (reading->name)
        reading->bytes = proc_read(reading->pid, reading->tid, reading->name, &reading->length);
    else if (stat(reading->path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size <= FILE_SIZE_LIMIT)
        g_file_get_contents(reading->path, &reading->bytes, &reading->length, NULL);
}

static Errand *submit(Reading reading)
{
    return errand_start(LANE_PROC, ERRAND_NO_WAITER, read_bytes, g_memdup2(&reading, sizeof reading),
                        reading_free);
}

Errand *fetch_start(pid_t pid, pid_t tid, const char *name)
{
    return submit((Reading){.pid = pid, .tid = tid, .name = g_strdup(name)});
}

Errand *fetch_start_file(pid_t pid, const char *path)
{
    return submit(
        (Reading){.path = g_strdup_printf("/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path)});
}

const char *fetch_bytes(const Errand *fetch, gsize *length)
{
    const Reading *reading = errand_result(fetch);
    const char *bytes = reading ? reading->bytes : NULL;
    if (length)
        *length = bytes ? reading->length : 0;
    return bytes;
}

GStrv fetch_words(const Errand *fetch)
{
    gsize length;
    const char *bytes = fetch_bytes(fetch, &length);
    return proc_split(bytes, length);
}
