/* LSF, Flux and padb's older managers. Output that is written out here follows their manuals. */
#include "tests/unit/replay.h"
#include "tests/unit/samples.h"

static void test_none_without_its_commands(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_file(replay, "/bin/flux");
    replay_file(replay, "/bin/orte-ps");
    g_hash_table_insert(replay->links, "/bin/orte-ps", "/opt/bin/ranktop");
    for (const Scheduler *const *scheduler = schedulers_all(); *scheduler; scheduler++)
        g_assert_true((*scheduler)->on_request || !(*scheduler)->present(&replay->io));
    g_assert_cmpstr(replay->commands->str, ==, "");
}

static void test_lsf(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_answer(replay, "bjobs -a -u all", 0,
                  "Cannot connect to LSF. Please wait ...\n{\"RECORDS\":["
                  "{\"JOBID\":\"7\",\"JOBINDEX\":\"2\",\"STAT\":\"RUN\",\"EXEC_HOST\":\"2*a1:1*a2\",\"JOB_"
                  "NAME\":\"\xff\033\","
                  "\"START_TIME\":\"Jan  7 09:59:30 2026\",\"EXEC_CWD\":\"/w\",\"OUTPUT_FILE\":\"o.%J.%I\"},"
                  "{\"JOBID\":\"8\",\"JOBINDEX\":\"0\",\"STAT\":\"PEND\",\"NREQ_SLOT\":\"4\",\"PEND_REASON\":"
                  "\"New job\"},"
                  "{\"JOBID\":\"9\",\"STAT\":\"EXIT\",\"EXIT_CODE\":\"3\"},{\"JOBID\":\"10\",\"ERROR\":\"not "
                  "found\"}]}",
                  "");
    replay_answer(replay, "lsid", 0, "IBM Spectrum LSF\n\nMy cluster name is c1\nMy master name is m\n", "");
    replay_answer(replay, "bhosts -w", 0, "rack1 ok 1/1/1/0 - 12 3 3 0 0 0\n", "");
    replay_answer(replay, "bhosts -w -X", 0,
                  "HOST_NAME STATUS JL/U MAX NJOBS RUN SSUSP USUSP RSV\na1 closed_Full - 2 2 2 0 0 0\n"
                  "a2 unreach - 4 1 1 0 0 0\na3 unavail - 6 0 0 0 0 0\n",
                  "");
    g_autoptr(Listing) listing = replay_list(replay, "lsf", (Query){.name = TRUE, .nodes = TRUE});
    assert_nodes(listing->nodes, "a1 up 2/2;a2 unreachable 1/4;a3 down 0/6;");
    g_assert_cmpuint(listing->jobs->len, ==, 3);
    g_assert_cmpstr(listing->name, ==, "c1");
    assert_job(listing, "7[2]", "running|a[1-2]|3|");
    assert_job(listing, "8", "pending||4|New job");
    assert_job(listing, "9", "aborted||0|exit code 3");
    g_assert_cmpint(listed_job(listing, "7[2]")->started_at, ==, 1767779970);
    g_assert_cmpstr(listed_job(listing, "7[2]")->output_path, ==, "/w/o.7.2");
    replay_variables(replay, "LSB_JOBID=7\nLSB_JOBINDEX=2\nLSB_MCPU_HOSTS=a1 2 a2 1 ");
    assert_job_of(replay, "lsf", "7[2]");
    g_autoptr(GArray) nodes = scheduler_find("lsf")->allocation(&replay->io, NULL);
    assert_nodes(nodes, "a1 unknown 0/2;a2 unknown 0/1;");
    assert_acts(replay, "lsf", "7[2]", ACTION_CANCEL, "bkill 7[2]");
    assert_acts(replay, "lsf", "8", ACTION_HOLD, "bstop 8");
    assert_acts(replay, "lsf", "8", ACTION_RELEASE, "bresume 8");
    assert_acts(replay, "lsf", "7[2]", ACTION_REQUEUE, "brequeue 7[2]");
    replay_answer(replay, "bkill", 0, "", "");
    g_assert_false(scheduler_find("lsf")->act(&replay->io, "0", ACTION_CANCEL, NULL));
    replay_answer(replay, "bjobs -a -u all", 0, "Cannot connect to LSF. Please wait ...\n", "");
    assert_list_fails(replay, "lsf", "Cannot connect to LSF");
}

static void test_dates_without_a_year(void)
{
    const gint64 day = G_TIME_SPAN_DAY / G_USEC_PER_SEC;
    const gint64 now = g_get_real_time() / G_USEC_PER_SEC;
    for (gint64 time = now - 360 * day; time < now + 360 * day; time += day / 3) {
        g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time);
        g_autofree char *field = g_date_time_format(date, "%b %d %H:%M:%S");
        if (time <= now)
            g_assert_cmpint(field_local_time(field), ==, time);
        else
            g_assert_true(field_local_time(field) > 0 && field_local_time(field) < now - day);
    }
    g_autoptr(GDateTime) ahead = g_date_time_new_from_unix_utc(now + 600);
    g_autofree char *field = g_date_time_format(ahead, "%b %d %H:%M:%S");
    g_assert_cmpint(field_local_time(field), >=, now);
    g_assert_cmpint(field_local_time(field), <, now + 600);
}

static void test_lsf_public_samples(void)
{
    g_autoptr(Replay) replay = replay_new();
    if (!replay_public_sample(replay, "bjobs", "lsf/roddy-bjobs-json-33-fields.json"))
        return;
    replay_public_sample(replay, "bhosts -w", "lsf/lsfmonitor-bhosts-w.txt");
    g_autoptr(Listing) done = replay_list(replay, "lsf", (Query){.nodes = TRUE});
    assert_job(done, "22005", "terminated|exec-host|2|");
    g_assert_cmpint(listed_job(done, "22005")->ended_at % 86400, ==, 19 * 3600 + 56 * 60);
    assert_nodes(done->nodes, "cmp01 up 2/4;");
    replay_public_sample(replay, "bjobs", "lsf/roddy-bjobs-json-4-fields.json");
    g_autoptr(Listing) six = replay_list(replay, "lsf", (Query){0});
    g_assert_cmpuint(six->jobs->len, ==, 6);
    replay_public_sample(replay, "bjobs", "lsf/datadog-bjobs-no-jobs.txt");
    g_autoptr(Listing) none = replay_list(replay, "lsf", (Query){0});
    g_assert_cmpuint(none->jobs->len, ==, 0);
}

static void test_flux(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_sample(replay, "flux jobs --json", 0, "flux/jobs-a.json");
    replay_answer(replay, "flux resource list", 0,
                  "free 1-2 node[02-03] rank1/core[2-3] rank2/core[0-7],gpu0\nallocated 0-1 node[01-02] "
                  "rank[0-1]/core[0-1]\ndown 3 node04 rank3/core0\n",
                  "");
    g_autoptr(Listing) listing = replay_list(replay, "flux", (Query){.nodes = TRUE});
    g_assert_cmpuint(listing->jobs->len, ==, 14);
    assert_job(listing, "f2pshiFH", "running|node[01-03]|6|");
    g_assert_true(listed_job(listing, "69491228672") == listed_job(listing, "ƒ2pshiFH"));
    assert_job(listing, "f6sVz3xT", "held||1|its urgency is 0");
    assert_job(listing, "f6xFjkNb", "pending||1|after-success=ƒ2pshiFH");
    assert_job(listing, "f3BgVddy", "aborted|node04|1|signal KILL");
    assert_job(listing, "f22XrAL7", "aborted|node01|1|exit code 3");
    assert_job(listing, "f28PMKs5", "aborted|node01|1|resource allocation expired");
    assert_job(listing, "fvCBESb", "terminated|node01|1|");
    g_assert_cmpstr(listed_job(listing, "f32cC2bZ")->name, ==, "odd \"name\", é \\ x");
    assert_nodes(listing->nodes, "node02 up 2/4;node03 up 0/8;node01 up 2/2;node04 down 0/1;");
    replay_sample(replay, "flux jobs --json", 0, "flux/jobs-recursive.json");
    g_autoptr(Listing) recursive = replay_list(replay, "flux", (Query){0});
    g_assert_cmpuint(recursive->jobs->len, ==, 6);
    replay_sample(replay, "flux jobs --json", 1, "flux/no-instance.stderr");
    assert_list_fails(replay, "flux", "Unable to connect to Flux");
}

static void test_flux_nested(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_answer(replay, "flux jobs", 0,
                  "{\"jobs\": [{\"jobid\": \"ƒ4TMBwom\", \"jobs\": [{\"jobid\": \"ƒGZsTd1\"}]}, {\"jobid\": "
                  "\"ƒjpXCZedGfVQ\"}]}",
                  "");
    g_autoptr(Listing) outside = replay_list(replay, "flux", (Query){0});
    g_assert_cmpstr(listed_job(outside, "18446744073709551615")->id, ==, "fjpXCZedGfVQ");
    g_assert_cmpstr(listed_job(outside, "ƒ4TMBwom/ƒGZsTd1")->id, ==, "f4TMBwom/fGZsTd1");
    assert_acts(replay, "flux", "f4TMBwom/fGZsTd1", ACTION_CANCEL, "flux proxy f4TMBwom flux cancel fGZsTd1");
    assert_acts(replay, "flux", "f4TMBwom", ACTION_HOLD, "flux job urgency f4TMBwom 0");
    assert_acts(replay, "flux", "f4TMBwom", ACTION_RELEASE, "flux job urgency f4TMBwom default");

    g_autoptr(GString) variables = sample_read("flux/env-task-nested.txt");
    replay_variables(replay, variables->str);
    assert_job_of(replay, "flux", "f4TMBwom/fGZsTd1");
    replay_answer(replay, "flux getattr jobid-path", 0, "/ƒ4TMBwom\n", "");
    replay_answer(replay, "flux jobs", 0, "{\"jobs\": [{\"jobid\": \"ƒGZsTd1\"}]}", "");
    g_autoptr(Listing) inside = replay_list(replay, "flux", (Query){0});
    g_assert_cmpstr(listed_job(inside, "f4TMBwom/fGZsTd1")->id, ==, "fGZsTd1");
    replay_answer(replay, "flux job taskmap --to=hosts fGZsTd1", 0, "node01: 0-1\nnode02: 2,4-5\n", "");
    g_autoptr(GArray) nodes = scheduler_find("flux")->allocation(&replay->io, NULL);
    assert_nodes(nodes, "node01 unknown 0/2;node02 unknown 0/3;");
}

/* A login shell reaches the system instance with no FLUX_URI. */
static void test_flux_system_instance(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_answer(replay, "flux jobs", 0,
                  "{\"jobs\": [{\"jobid\": \"ƒ4TMBwom\", \"jobs\": [{\"jobid\": \"ƒGZsTd1\"}]}]}", "");
    replay_answer(replay, "flux getattr jobid-path", 0, "/sys\n", "");
    g_autoptr(Listing) listing = replay_list(replay, "flux", (Query){0});
    replay_variables(replay, "FLUX_JOB_ID=ƒGZsTd1\nFLUX_JOB_ID_PATH=/sys/ƒ4TMBwom/ƒGZsTd1");
    assert_job_of(replay, "flux", "sys/f4TMBwom/fGZsTd1");
    g_assert_cmpstr(listed_job(listing, "sys/f4TMBwom/fGZsTd1")->id, ==, "f4TMBwom/fGZsTd1");
    g_assert_cmpstr(listed_job(listing, "sys/f4TMBwom")->id, ==, "f4TMBwom");
}

static void assert_placement(const JobInfo *job, guint index, const char *expected)
{
    const Placement *placement = &g_array_index(job->placements, Placement, index);
    g_autofree char *actual = g_strdup_printf("%u %s %d", placement->rank, placement->host, placement->pid);
    g_assert_cmpstr(actual, ==, expected);
}

static void test_mpd(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_sample(replay, "mpdlistjobs", 0, "mpd/mpdlistjobs.txt");
    g_autoptr(Listing) listing = replay_list(replay, "mpd", (Query){.user = "alice"});
    assert_job(listing, "solver", "running|node[01-02]|2|");
    assert_job(listing, "1", "running|node[01-02]|4|");
    assert_placement(listed_job(listing, "1@node01_41000"), 1, "2 node01 2709");
    g_autoptr(Listing) others = replay_list(replay, "mpd", (Query){.user = "bob"});
    g_assert_cmpuint(others->jobs->len, ==, 0);
    g_autoptr(GString) no_ring = sample_read("mpd/mpdlistjobs-no-ring.txt");
    replay_answer(replay, "mpdlistjobs", 255, no_ring->str, "");
    assert_list_fails(replay, "mpd", "cannot connect to local mpd");
}

static void test_orte(void)
{
    g_autoptr(Replay) replay = replay_new();
    if (!replay_public_sample(replay, "/bin/orte-ps", "legacy/orte-ps-1.3.3.txt"))
        return;
    g_autoptr(Listing) listing = replay_list(replay, "orte", (Query){.user = "alice"});
    g_assert_cmpuint(listing->jobs->len, ==, 1);
    assert_job(listing, "61029", "running|xserve[03-04]|16|");
    assert_placement(listed_job(listing, "[61029,1]"), 11, "11 xserve04 40010");
}

static void test_rms(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_answer(replay, "rmsquery select jobs.name,resources.username,", 0,
                  "12 alice 8 m[0-3] m7\n13 bob 2 m9\n", "");
    g_autoptr(Listing) listing = replay_list(replay, "rms", (Query){.user = "alice"});
    g_assert_cmpuint(listing->jobs->len, ==, 1);
    assert_job(listing, "12", "running|m[0-3],m7|8|");

    replay_answer(replay, "bjobs -r", 0, "JOBID USER STAT QUEUE FROM_HOST\n12 alice RUN normal m0\n", "");
    replay_answer(replay, "rinfo -m", 0, "m\n", "");
    replay_answer(replay, "rmsquery select jobs.name,resources.batchid,", 0,
                  "100 m@12 8 m[0-3]\n99 m@12 8 m0\n12 2 m9\n", "");
    g_autoptr(Listing) batch = replay_list(replay, "lsf-rms", (Query){0});
    assert_job(batch, "12", "running|m[0-3]|8|");
    g_assert_cmpstrv(listed_job(batch, "12")->aliases, WORDS("rms:100"));
}

static void test_local(void)
{
    g_autoptr(Replay) replay = replay_new();
    static const char *const files[][2] = {{"/proc/sys/kernel/hostname", "here\n"},
                                           {"/proc/2/stat", "2 (kthreadd) S 0 0 0 0 -1 2129984 0"},
                                           {"/proc/5/stat", "5 (a) b) S 1 5 5 0 -1 0 0"},
                                           {"/proc/6/stat", "6 (gone) Z 1 5 5 0 -1 0 0"},
                                           {"/proc/7/stat", "7 (elan) R 1 5 5 0 -1 0 0"},
                                           {"/proc/8/stat", "8 (ranktop) R 1 5 5 0 -1 0 0"},
                                           {"/proc/9/stat", "9 (agent) R 8 5 5 0 -1 0 0"}};
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        g_string_assign(replay_file(replay, files[i][0]), files[i][1]);
    g_hash_table_insert(replay->links, "/proc/self", "8");
    g_hash_table_insert(replay->links, "/proc/7/fd/3", "/proc/qsnet/elan/user");
    g_autoptr(Listing) all = replay_list(replay, "local", (Query){0});
    g_assert_cmpuint(all->jobs->len, ==, 2);
    g_assert_cmpstr(listed_job(all, "pid:5")->name, ==, "a) b");
    g_autoptr(Listing) holders = replay_list(replay, "local-qsnet", (Query){0});
    g_assert_cmpuint(holders->jobs->len, ==, 1);
    assert_placement(listed_job(holders, "7"), 0, "0 here 7");
    assert_list_fails(replay, "local-fd", "--local-fd-name");
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "UTC", TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/managers/none-without-its-commands", test_none_without_its_commands);
    g_test_add_func("/managers/lsf", test_lsf);
    g_test_add_func("/managers/dates-without-a-year", test_dates_without_a_year);
    g_test_add_func("/managers/lsf-public-samples", test_lsf_public_samples);
    g_test_add_func("/managers/flux", test_flux);
    g_test_add_func("/managers/flux-nested", test_flux_nested);
    g_test_add_func("/managers/flux-system-instance", test_flux_system_instance);
    g_test_add_func("/managers/mpd", test_mpd);
    g_test_add_func("/managers/orte", test_orte);
    g_test_add_func("/managers/rms", test_rms);
    g_test_add_func("/managers/local", test_local);
    return g_test_run();
}
