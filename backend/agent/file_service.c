#include "backend/agent/file_service.h"

#include "backend/system/errand.h"

enum {
    READS_AT_ONCE = 4, /* each one on a stalled mount keeps a thread */
};

struct FileService {
    Outbox *outbox;
    GPtrArray *errands;
};

typedef struct {
    guint id;
    char *path;
    gsize most;
    FilePart part;
    GError *error;
} Reading;

static void reading_free(gpointer data)
{
    Reading *reading = data;
    g_free(reading->path);
    g_string_free(reading->part.bytes, TRUE);
    g_clear_error(&reading->error);
    g_free(reading);
}

static void read_part(gpointer data)
{
    Reading *reading = data;
    file_part_read(&reading->part, reading->path, reading->most, &reading->error);
    char *target = g_file_read_link(reading->path, NULL);
    if (target) {
        g_free(reading->path);
        reading->path = target;
    }
    reading->part.name = reading->path;
}

static void answer_ended(gpointer data)
{
    const FileService *service = data;
    for (guint i = service->errands->len; i-- > 0;) {
        const Reading *reading = errand_result(service->errands->pdata[i]);
        if (!reading)
            continue;
        reporter_file(outbox_open(service->outbox), reading->id, reading->error ? NULL : &reading->part,
                      reading->error ? reading->error->message : NULL);
        outbox_send(service->outbox);
        g_ptr_array_remove_index(service->errands, i);
    }
}

FileService *file_service_new(Outbox *outbox)
{
    const FileService service = {outbox, g_ptr_array_new_with_free_func((GDestroyNotify)errand_free)};
    return g_memdup2(&service, sizeof service);
}

void file_service_free(FileService *service)
{
    g_ptr_array_unref(service->errands);
    g_free(service);
}

void file_service_read(FileService *service, const Request *request)
{
    if (service->errands->len == READS_AT_ONCE) {
        reporter_file(outbox_open(service->outbox), request->id, NULL, "its file system may be stalled");
        outbox_send(service->outbox);
        return;
    }
    const Reading reading = {
        request->id, g_strdup(request->path), request->most, {g_string_new(NULL), request->offset}};
    g_ptr_array_add(service->errands,
                    errand_start(LANE_OWN_THREAD, (ErrandWaiter){answer_ended, service}, read_part,
                                 g_memdup2(&reading, sizeof reading), reading_free));
}
