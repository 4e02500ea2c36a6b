#include "backend/agent/nccl_service.h"

#include "backend/agent/sensors/nccl_status.h"
#include "backend/system/errand.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

enum {
    QUESTIONS_AT_ONCE = 8, /* one for each step */
};

struct NcclService {
    Outbox *outbox;
    GPtrArray *errands;
};

typedef struct {
    guint id;
    NcclQuestion question;
    char *report;
    GError *error;
} Asking;

static void asking_free(gpointer data)
{
    Asking *asking = data;
    g_array_unref((GArray *)asking->question.ranks);
    g_free(asking->report);
    g_clear_error(&asking->error);
    g_free(asking);
}

static void ask(gpointer data)
{
    Asking *asking = data;
    asking->report = nccl_status_ask(&asking->question, &asking->error);
}

static void answer_ended(gpointer data)
{
    const NcclService *service = data;
    for (guint i = service->errands->len; i-- > 0;) {
        const Asking *asking = errand_result(service->errands->pdata[i]);
        if (!asking)
            continue;
        reporter_nccl(outbox_open(service->outbox), asking->id, asking->report,
                      asking->error ? asking->error->message : NULL);
        outbox_send(service->outbox);
        g_ptr_array_remove_index(service->errands, i);
    }
}

NcclService *nccl_service_new(Outbox *outbox)
{
    const NcclService service = {outbox, g_ptr_array_new_with_free_func((GDestroyNotify)errand_free)};
    return g_memdup2(&service, sizeof service);
}

void nccl_service_free(NcclService *service)
{
    g_ptr_array_unref(service->errands);
    g_free(service);
}

void nccl_service_ask(NcclService *service, const Request *request)
{
    if (service->errands->len == QUESTIONS_AT_ONCE) {
        reporter_nccl(outbox_open(service->outbox), request->id, NULL, "earlier questions are still open");
        outbox_send(service->outbox);
        return;
    }
    const Asking asking = {request->id,
                           {g_array_ref(request->processes), request->seconds, request->incomplete}};
    g_ptr_array_add(service->errands, errand_start(LANE_OWN_THREAD, (ErrandWaiter){answer_ended, service},
                                                   ask, g_memdup2(&asking, sizeof asking), asking_free));
}

static void append_address(GString *words, const struct sockaddr *address)
{
    const void *bytes = address->sa_family == AF_INET
                            ? (const void *)&((const struct sockaddr_in *)address)->sin_addr
                            : &((const struct sockaddr_in6 *)address)->sin6_addr;
    char text[INET6_ADDRSTRLEN];
    if (inet_ntop(address->sa_family, bytes, text, sizeof text))
        g_string_append_printf(words, "%s ", text);
}

void nccl_service_tell_addresses(const NcclService *service)
{
    g_autoptr(GString) words = g_string_new(" ");
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) == 0) {
        for (const struct ifaddrs *each = all; each; each = each->ifa_next)
            if (each->ifa_addr)
                append_address(words, each->ifa_addr);
        freeifaddrs(all);
    }
    reporter_addresses(outbox_open(service->outbox), words->str);
    outbox_send(service->outbox);
}
