#include "tui/views/parts/meters.h"

#include "rmgr/base/text.h"

#include <math.h>

enum {
    LEAST_HEIGHT = 14,
    LEAST_WIDTH = 60,
    ONE_LINE_WIDTH = 140,
    LABEL_WIDTH = 6,
};

static const double HIGH = 0.8;
static const double VERY_HIGH = 0.95;
static const double MUCH_WAITING = 0.5;

typedef struct {
    double share; /* of the bar */
    Tone tone;
    char *text; /* owned; NULL while nothing is known */
} Reading;

static Tone tone_near_limit(double share)
{
    return share >= VERY_HIGH ? TONE_BAD : share >= HIGH ? TONE_WARNING : TONE_GOOD;
}

/* A job that no scheduler has given cores may use all those of its nodes. */
static Reading read_cores(G_GNUC_UNUSED const Model *model, const Job *job)
{
    double cpus = job->info.cpus;
    for (guint i = 0; !job->info.cpus && i < job->hosts->len; i++)
        cpus += ((const Host *)job->hosts->pdata[i])->load.cpus;
    if (job->usage.measured_at <= 0 || cpus <= 0)
        return (Reading){0};
    const double busy = job->usage.busy_cpus;
    return (Reading){busy / cpus, TONE_GOOD, g_strdup_printf("%.*f of %.0f busy", busy < 100, busy, cpus)};
}

static Reading read_memory(G_GNUC_UNUSED const Model *model, const Job *job)
{
    const JobUsage *usage = &job->usage;
    if (usage->measured_at <= 0)
        return (Reading){0};
    const char *where = job->hosts->len > 1 ? " on a node" : "";
    g_autofree char *used = text_kilobytes((guint64)usage->memory_kb);
    if (usage->memory_limit_kb <= 0)
        return (Reading){.text = g_strdup_printf("%s%s, no known limit", used, where)};
    g_autofree char *limit = text_kilobytes((guint64)usage->memory_limit_kb);
    const double share = usage->memory_kb / usage->memory_limit_kb;
    return (Reading){share, tone_near_limit(share), g_strdup_printf("%s of %s%s", used, limit, where)};
}

static Reading read_time(const Model *model, const Job *job)
{
    const JobInfo *info = &job->info;
    if (!info->started_at || info->ends_by <= info->started_at)
        return (Reading){.text = g_strdup("no known limit")};
    const double left = (double)(info->ends_by - model_wall_time(model));
    const double share = 1 - left / (double)(info->ends_by - info->started_at);
    g_autofree char *time = text_duration(left);
    return (Reading){share, tone_near_limit(share), g_strconcat(time, " left", NULL)};
}

static Reading read_waiting(G_GNUC_UNUSED const Model *model, const Job *job)
{
    const double share = job->usage.waiting;
    if (job->usage.looks < WAITING_LOOKS_NEEDED)
        return (Reading){0};
    return (Reading){share, share >= MUCH_WAITING ? TONE_WARNING : TONE_CALL,
                     g_strdup_printf("%.0f%% of the time", 100 * share)};
}

/* As in htop, the text stands over the bar's right end, and takes its colour where the bar gets that far. */
static void put_bar(Pen *pen, const Reading *reading)
{
    const int width = pen->end - pen->x;
    const int filled = (int)lround(CLAMP(reading->share, 0, 1) * width);
    const char *text = reading->text ? reading->text : "measuring";
    const int start = MAX(width - (int)strlen(text), 0);
    for (int cell = 0; cell < width; cell++) {
        const char *shown = cell >= start ? text + cell - start : cell < filled ? "|" : " ";
        const Tone plain = reading->text ? TONE_PLAIN : TONE_FAINT;
        pen_put(pen, cell < filled ? reading->tone : plain, (const char[]){*shown, '\0'});
    }
}

void meters_paint(const Model *model, const Job *job, Area *area)
{
    static const struct {
        const char *label;
        Reading (*read)(const Model *model, const Job *job);
    } meters[] = {
        {"Cores", read_cores}, {"Memory", read_memory}, {"Time", read_time}, {"Wait", read_waiting}};
    const int count = G_N_ELEMENTS(meters);
    if (area->height < LEAST_HEIGHT || area->width < LEAST_WIDTH ||
        !job_state_has_processes(job->info.state) || (model->saved_at && job->usage.measured_at <= 0))
        return;
    const int across = area->width >= ONE_LINE_WIDTH ? count : count / 2;
    const int width = (area->width - 1) / across;
    const Area own = area_take(area, count / across);
    for (int i = 0; i < count; i++) {
        const Area place = {own.x + 1 + i % across * width, own.y + i / across, width - 1, 1};
        const Reading reading = meters[i].read(model, job);
        Pen pen = pen_at(place, 0);
        pen_field(&pen, TONE_CALL, meters[i].label, LABEL_WIDTH, TRUE);
        pen_put(&pen, TONE_STRONG, "[");
        Pen bar = pen;
        pen.x = --bar.end;
        put_bar(&bar, &reading);
        pen_put(&pen, TONE_STRONG, "]");
        g_free(reading.text);
    }
}
