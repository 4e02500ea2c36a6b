#include "backend/transport/parcel.h"

#include "backend/system/install.h"
#include "backend/transport/bootstrap.h"

typedef struct {
    char *path;
    GBytes *bytes;
    GError *error;
    gboolean announced;
} Parcel;

static void read_parcel(gpointer data)
{
    Parcel *parcel = data;
    parcel->bytes = bootstrap_parcel(parcel->path, &parcel->error);
}

static void parcel_free(gpointer data)
{
    Parcel *parcel = data;
    g_free(parcel->path);
    g_bytes_unref(parcel->bytes);
    g_clear_error(&parcel->error);
    g_free(parcel);
}

Errand *parcel_start(Task *waiter)
{
    Parcel *parcel = g_new0(Parcel, 1);
    parcel->path = install_agent_path();
    return errand_start(LANE_PROGRAMS, task_waiter(waiter), read_parcel, parcel, parcel_free);
}

GBytes *parcel_bytes(const Errand *reading, GError **error)
{
    const Parcel *parcel = errand_result(reading);
    if (parcel && parcel->error)
        g_propagate_error(error, g_error_copy(parcel->error));
    return parcel ? parcel->bytes : NULL;
}

gboolean parcel_just_read(Errand *reading)
{
    Parcel *parcel = errand_result(reading);
    if (!parcel || parcel->announced)
        return FALSE;
    parcel->announced = TRUE;
    return TRUE;
}
