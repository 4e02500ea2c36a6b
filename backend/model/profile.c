#include "backend/model/profile.h"

NodeProfile *node_profile_new(const char *key)
{
    const NodeProfile node = {.key = g_strdup(key),
                              .stacks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref),
                              .ranks = g_array_new(FALSE, TRUE, sizeof(RankProfile)),
                              .times = g_array_new(FALSE, TRUE, sizeof(StackTime))};
    return g_memdup2(&node, sizeof node);
}

void node_profile_free(NodeProfile *node)
{
    g_free(node->key);
    g_free(node->note);
    g_ptr_array_unref(node->stacks);
    g_array_unref(node->ranks);
    g_array_unref(node->times);
    g_free(node);
}

GPtrArray *node_profiles_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)node_profile_free);
}

static guint64 next_revision(void)
{
    static guint64 last;
    return ++last;
}

Profile *profile_new(void)
{
    const Profile profile = {g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
                             .revision = next_revision()};
    return g_memdup2(&profile, sizeof profile);
}

void profile_free(Profile *profile)
{
    if (profile)
        g_hash_table_unref(profile->nodes);
    g_free(profile);
}

void profile_put(Profile *profile, Host *host, GPtrArray *parts)
{
    for (guint i = 0; i < parts->len; i++)
        ((NodeProfile *)parts->pdata[i])->host = host;
    g_hash_table_insert(profile->nodes, host, g_ptr_array_ref(parts));
    profile->revision = next_revision();
}

static int compare_parts(gconstpointer first, gconstpointer second)
{
    const NodeProfile *a = *(const NodeProfile *const *)first;
    const NodeProfile *b = *(const NodeProfile *const *)second;
    return a->host == b->host ? strcmp(a->step->id, b->step->id) : strcmp(a->host->name, b->host->name);
}

GPtrArray *profile_parts(const Profile *profile, const Step *step)
{
    GPtrArray *all = g_ptr_array_new();
    GHashTableIter hosts;
    const GPtrArray *parts = NULL;
    for (g_hash_table_iter_init(&hosts, profile->nodes);
         g_hash_table_iter_next(&hosts, NULL, (gpointer *)&parts);)
        for (guint i = 0; i < parts->len; i++) {
            NodeProfile *part = parts->pdata[i];
            if (part->step && (!step || part->step == step))
                g_ptr_array_add(all, part);
        }
    g_ptr_array_sort(all, compare_parts);
    return all;
}
