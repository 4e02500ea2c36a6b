#include "backend/judge/profile/profile_words.h"
#include "backend/monitor/usage_watch.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"
#include "tui/cli/profile_formats.h"

typedef struct {
    const char *name;
    void (*print)(const ProfileReport *report, GString *out);
} Format;

static const Format formats[] = {
    {"text", profile_print_text},
    {"json", profile_print_json},
    {"folded", profile_print_folded},
    {"svg", profile_print_svg},
};

static struct {
    char *time;
    char *ranks;
    char *format;
    char *snapshot;
} flags;

static const GOptionEntry options[] = {
    {"for", 0, 0, G_OPTION_ARG_FILENAME, &flags.time, "How long to sample; 10s by default", "TIME"},
    {"ranks", 'r', 0, G_OPTION_ARG_FILENAME, &flags.ranks, "Show only these ranks: 3 or 0-7,12", "RANKS"},
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &flags.format,
     "text (the default), json, svg for a browser, or folded for other flame graph tools", "FORMAT"},
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &flags.snapshot, "Read a snapshot that was saved with --profile",
     "FILE"},
    {0},
};

static const Format *choose_format(gboolean json, GError **error)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = {0};
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        names[i] = formats[i].name;
    const int index = output_choose_format(names, flags.format, json, error);
    return index < 0 ? NULL : &formats[index];
}

static GPtrArray *find_unsampled(const ProfileSummary *summary, const GPtrArray *steps, const RankSet *only)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)rankset_free);
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        g_autoptr(RankSet) sampled = rankset_new();
        for (guint j = 0; j < summary->ranks->len; j++)
            if (g_array_index(summary->ranks, RankShares, j).step == step)
                rankset_add(sampled, g_array_index(summary->ranks, RankShares, j).counts.number);
        RankSet *missing = rankset_new();
        for (guint number = 0; !step_is_script(step) && number < step->size; number++)
            if (!rankset_contains(sampled, number) && (!only || rankset_contains(only, number)))
                rankset_add(missing, number);
        g_ptr_array_add(all, missing);
    }
    return all;
}

/* Returns whether all ranks were sampled. */
static gboolean note_gaps(const ProfileReport *report, gboolean json)
{
    g_autoptr(GPtrArray) caveats = profile_caveats(report->summary);
    for (guint i = 0; !json && i < caveats->len; i++)
        output_note("%s", (const char *)caveats->pdata[i]);
    gboolean whole = TRUE;
    for (guint i = 0; i < report->steps->len; i++) {
        const RankSet *missing = report->missing->pdata[i];
        g_autofree char *ranks = rankset_format_brief(missing, RANKSET_BRIEF);
        g_autofree char *label = step_label(report->steps->pdata[i]);
        whole &= !*ranks;
        if (*ranks && !json)
            output_note("no sample came from rank%s %s of %s", text_plural(rankset_count(missing)), ranks,
                        label);
    }
    output_problems(report->session->model);
    return whole;
}

static int fail_without_samples(const Session *session, const ProfileSummary *summary, GError **error)
{
    output_problems(session->model);
    if (session->model->saved_at && !summary)
        fail(error, RANKTOP_ERROR_FAILED,
             "%s holds no profile: 'ranktop save JOB --profile 10s -o FILE' keeps one", flags.snapshot);
    else
        fail(error, RANKTOP_ERROR_FAILED, "no sample came from job %s: %s", session->job->info.id,
             summary && summary->notes->len
                 ? (const char *)summary->notes->pdata[0]
                 : "it ended or was interrupted too soon, or its nodes do not answer");
    return EXIT_FAILED;
}

static int run(const Invocation *invocation, GError **error)
{
    double seconds = 0;
    const Format *format = choose_format(invocation->json, error);
    if (!format || !session_parse_profile_time(flags.time ? flags.time : "10s", &seconds, error))
        return EXIT_USAGE;
    if (flags.time && flags.snapshot)
        return fail(error, RANKTOP_ERROR_USAGE,
                    "a snapshot's profile is as long as it was saved: leave out --for");
    const Interest interest = {.depth = DEPTH_RANKS, .usage = TRUE};
    g_autoptr(Session) session = session_open(invocation, &(Interest){0}, flags.snapshot, error);
    if (!session || !session_focus(session, invocation->arguments[0], interest, error))
        return EXIT_FAILED;
    g_autoptr(GPtrArray) steps = session_steps(session, error);
    g_autoptr(RankSet) only = steps && flags.ranks ? session_parse_ranks(steps, flags.ranks, error) : NULL;
    if (!steps || (flags.ranks && !only))
        return EXIT_FAILED;
    if (!flags.snapshot) {
        session_profile(session, interest, seconds);
        usage_update(session->model, session->job);
    }
    const Profile *profile = session->job->profile;
    const ProfileScope scope = {steps->len == 1 ? steps->pdata[0] : NULL, only};
    g_autoptr(ProfileSummary) summary = profile ? profile_summarize(profile, scope) : NULL;
    if (!summary || summary->ranks->len == 0)
        return fail_without_samples(session, summary, error);
    g_autoptr(GPtrArray) missing = find_unsampled(summary, steps, only);
    const ProfileReport report = {session, summary, steps, missing};
    g_autoptr(GString) out = g_string_new(NULL);
    format->print(&report, out);
    output_flush(out);
    if (!flags.snapshot && summary->seconds < seconds - 1 && format->print != profile_print_json)
        output_note("the profile stopped after %.1f of %g s: the ranks ended, or it was interrupted",
                    summary->seconds, seconds);
    return note_gaps(&report, format->print == profile_print_json) ? EXIT_DONE : EXIT_PARTIAL;
}

const Command profile_command = {
    .name = "profile",
    .usage = "[JOB] [--for TIME] [-r RANKS] [--format FORMAT]",
    .summary = "Show where a job's time goes, and who holds up whom",
    .description =
        "Samples every rank of a running job up to 100 times a second. It prints each rank's shares of "
        "computing, "
        "communication, I/O and idleness, a flame graph, the top functions and lines, and findings such as a "
        "straggler. Ctrl-C ends the sampling early. Exits 3 if some ranks gave no sample.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
