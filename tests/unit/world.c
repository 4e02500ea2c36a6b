#include "tests/unit/world.h"

void world_free(World *world)
{
    verdict_free(world->verdict);
    model_free(world->model);
    g_free(world);
}

Rank *rank_at(const World *world, guint number)
{
    return step_rank(world->step, number);
}

Look *look_at(const World *world, guint number)
{
    return &rank_at(world, number)->look;
}

void place(World *world, guint number, const char *function, guint line, const char *call, WaitKind wait)
{
    const Frame frames[] = {{function, "/src/heat.c", "heat", line}, {call, NULL, "libmpi.so.40"}};
    g_autoptr(Stack) stack = stack_intern(frames, call ? 2 : 1, FALSE);
    rank_set_look(rank_at(world, number),
                  &(Look){stack, .marks = MARK_THOROUGH, .state = RANK_RUNNING, .wait = wait});
}

void call(World *world, guint number, const char *name)
{
    place(world, number, "solve", 61, name, WAIT_NONE);
}

void stick(World *world, guint number, WaitKind wait)
{
    place(world, number, "await_halo", 88, NULL, wait);
}

Rank *add_rank(World *world, guint number, guint node)
{
    g_autofree char *name = g_strdup_printf("n%02u", node);
    Host *host = model_host(world->model, name);
    host->contact = CONTACT_LIVE;
    job_add_host(world->step->job, host);
    Rank *rank = step_add_rank(world->step, number, host);
    rank->pid = 100 + (gint32)number;
    return rank;
}

World *world_new(guint size, const char *everyone_in)
{
    World *world = g_new0(World, 1);
    world->model = model_new("alice", "login");
    world->now = 1;
    world->limits = (JudgeLimits){.window = 3, .hung_for = 30};
    JobInfo info = {.id = g_strdup("7"), .state = JOB_RUNNING};
    world->step =
        job_add_step(universe_put_job(model_add_universe(world->model, "slurm", "lab"), &info), "0");
    for (guint number = 0; number < size; number++) {
        add_rank(world, number, number / 2 + 1);
        call(world, number, everyone_in);
    }
    return world;
}

static void record(const World *world, const GPtrArray *ranks)
{
    for (guint i = 0; i < ranks->len; i++) {
        Rank *rank = ranks->pdata[i];
        if (rank && rank->host->contact == CONTACT_LIVE && !rank_state_ended(rank->look.state))
            life_record(&rank->life, &rank->look, world->now);
    }
}

const Verdict *watch_every(World *world, double interval, double seconds)
{
    for (guint i = 0; i < (guint)(seconds / interval); i++) {
        world->now += interval;
        record(world, world->step->ranks);
        record(world, world->step->duplicates);
    }
    verdict_free(world->verdict);
    return world->verdict = judge_step(world->step, world->now, &world->limits);
}

const Verdict *watch(World *world, double seconds)
{
    return watch_every(world, 0.25, seconds);
}

char *brief(const Verdict *verdict)
{
    g_autofree char *suspects = rankset_format(verdict->suspects);
    g_assert_cmpint(verdict->settled, ==, !g_str_equal(verdict->cause, "watching"));
    return g_strchomp(g_strjoin(" ", verdict_kind_name(verdict->kind), verdict->cause, suspects, NULL));
}

gboolean has_evidence(const World *world, const char *line)
{
    return g_ptr_array_find_with_equal_func(world->verdict->evidence, line, g_str_equal, NULL);
}
