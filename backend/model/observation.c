#include "backend/model/observation.h"

static const gint64 largest_exact = G_GINT64_CONSTANT(1) << 53;

const FactInfo fact_table[FACT_COUNT] = {
#define FACT(id, name, type, scope, sensor) {name, TYPE_##type, SCOPE_##scope},
#include "backend/model/facts.def"
#undef FACT
};

Fact fact_named(const char *name)
{
    Fact fact = 0;
    while (fact < FACT_COUNT &&
           (fact_table[fact].name[0] != name[0] || strcmp(fact_table[fact].name, name) != 0))
        fact++;
    return fact;
}

Observation *observation_new(void)
{
    Observation *observation = g_new0(Observation, 1);
    observation->threads = g_ptr_array_new_with_free_func((GDestroyNotify)observation_free);
    observation->children = g_ptr_array_new_with_free_func((GDestroyNotify)observation_free);
    return observation;
}

void observation_free(Observation *observation)
{
    if (!observation)
        return;
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        if (observation->known[fact])
            observation_forget(observation, fact);
    stack_unref(observation->stack);
    g_ptr_array_unref(observation->threads);
    g_ptr_array_unref(observation->children);
    g_free(observation);
}

gboolean observation_has(Observation *observation, Fact fact)
{
    if (!observation->asked[fact] && observation->source)
        observation->source->measure(observation->source, fact);
    return observation->known[fact];
}

gint64 observation_number(Observation *observation, Fact fact)
{
    return observation_has(observation, fact) ? observation->values[fact].number : 0;
}

const char *observation_text(Observation *observation, Fact fact)
{
    return observation_has(observation, fact) ? observation->values[fact].text : NULL;
}

void observation_capture(Observation *child, const Wants *wants)
{
    if (child->source)
        child->source->capture(child->source, wants);
}

void observation_focus(Observation *process, gint32 tid)
{
    if (process->source)
        process->source->focus = tid;
}

void observation_set_number(Observation *observation, Fact fact, gint64 number)
{
    observation->asked[fact] = observation->known[fact] = TRUE;
    observation->values[fact].number = CLAMP(number, -largest_exact, largest_exact);
}

void observation_set_digest(Observation *observation, Fact fact, guint64 hash)
{
    if (hash)
        observation_set_number(observation, fact, MAX((guint32)(hash ^ hash >> 32), 1));
}

void observation_set_text(Observation *observation, Fact fact, const char *text)
{
    observation_forget(observation, fact);
    observation->asked[fact] = TRUE;
    observation->known[fact] = text != NULL;
    observation->values[fact].text = g_strdup(text);
}

void observation_forget(Observation *observation, Fact fact)
{
    if (observation->known[fact] && fact_table[fact].type == TYPE_TEXT)
        g_free(observation->values[fact].text);
    observation->known[fact] = FALSE;
}
