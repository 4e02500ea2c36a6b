#include "rmgr/base/error.h"
#include "rmgr/base/signals.h"
#include "tui/views/prompts/prompts.h"

#include <signal.h>

enum {
    OTHER_SIGNAL = -1,
    ONE_TASK = -2, /* no signal either: it narrows the aim */
};

typedef struct {
    char key;
    int signal; /* 0 for an action */
    JobAction action;
    const char *help;
} Item;

static const Item items[] = {
    {'t', SIGTERM, .help = "ask it to end"},
    {'K', SIGKILL, .help = "end it at once"},
    {'s', SIGSTOP, .help = "stop it"},
    {'c', SIGCONT, .help = "let it continue"},
    {'i', SIGINT, .help = "interrupt it, as Ctrl-C does"},
    {'a', SIGABRT, .help = "abort it, with a core file where those are allowed"},
    {'u', SIGUSR1, .help = "for the program's own use, often a checkpoint"},
    {'U', SIGUSR2, .help = "for the program's own use"},
    {'o', OTHER_SIGNAL, .help = "any signal, by name or number"},
    {'C', 0, ACTION_CANCEL, "end"},
    {'H', 0, ACTION_HOLD, "hold back"},
    {'L', 0, ACTION_RELEASE, "let go of"},
    {'R', 0, ACTION_REQUEUE, "start over"},
    {'n', ONE_TASK, .help = "aim at one of the waiting tasks, by its number"},
};

typedef struct {
    GPtrArray *aims;
    guint aim;
    GPtrArray *jobs;   /* that an action would apply to */
    GPtrArray *shown;  /* Item */
    const char *array; /* whose waiting tasks are among those jobs; interned */
    const Item *entry; /* what is being typed for */
    GString *typed;
    char *mistake;
} Menu;

static const Aim *aim_of(const Menu *menu)
{
    return menu->aims->pdata[menu->aim];
}

static void show_entry(Panel *panel)
{
    const Menu *menu = panel->state;
    const gboolean task = menu->entry->signal == ONE_TASK;
    panel_reset(panel, STYLE_TITLE, "Enter|choose|Esc|close", "%s %s", task ? "One task of" : "Signal",
                aim_of(menu)->label);
    page_add(panel->page, TONE_PLAIN, task ? "Its number: " : "Name or number: ");
    page_add(panel->page, TONE_STRONG, "%s", menu->typed->str);
    page_line(panel->page, STYLE_REVERSE, " ");
    if (menu->mistake)
        page_line(panel->page, TONE_BAD, "%s", menu->mistake);
}

static void add_item(Page *page, const Menu *menu, const Item *item)
{
    const char *name = item->signal > 0           ? signal_name(item->signal)
                       : item->signal == ONE_TASK ? "task"
                       : item->signal             ? "other"
                                                  : job_action_name(item->action);
    page_add(page, TONE_CALL | STYLE_BOLD, " %c  ", item->key);
    page_add(page, TONE_STRONG, "%-8s ", name);
    page_add(page, TONE_PLAIN, "%s", item->help);
    if (!item->signal && menu->jobs->len == 1)
        page_add(page, TONE_PLAIN, " the whole job %s", ((const Job *)menu->jobs->pdata[0])->info.id);
    else if (!item->signal)
        page_add(page, TONE_PLAIN, " these jobs");
    page_end(page);
}

static void choose_items(Menu *menu, const Monitor *monitor)
{
    const Aim *aim = aim_of(menu);
    g_ptr_array_set_size(menu->jobs, 0);
    if (aim->jobs)
        g_ptr_array_extend(menu->jobs, aim->jobs, NULL, NULL);
    else if (aim->ranks->len)
        g_ptr_array_add(menu->jobs, ((const Rank *)aim->ranks->pdata[0])->step->job);
    guint actions = 0;
    gboolean processes = FALSE;
    guint arrays = 0;
    for (guint i = 0; i < menu->jobs->len; i++) {
        const Job *job = menu->jobs->pdata[i];
        actions |= actions_for_job(monitor, job);
        processes |= job_state_has_processes(job->info.state);
        if (job->info.array_tasks > 1 && !job_state_ended(job->info.state) &&
            (!arrays || strcmp(menu->array, job->info.array) != 0)) {
            menu->array = g_intern_string(job->info.array);
            arrays++;
        }
    }
    g_ptr_array_set_size(menu->shown, 0);
    for (const Item *item = items; item < items + G_N_ELEMENTS(items); item++)
        if (item->signal == ONE_TASK ? arrays == 1
            : item->signal           ? processes
                                     : (actions & (1U << item->action)) != 0)
            g_ptr_array_add(menu->shown, (gpointer)item);
}

static void show_items(Panel *panel)
{
    Menu *menu = panel->state;
    const Aim *next = menu->aims->pdata[(menu->aim + 1) % menu->aims->len];
    const gboolean several = menu->aims->len > 1;
    choose_items(menu, panel->dashboard->monitor);
    panel_reset(panel, STYLE_TITLE,
                several ? "letter or Enter|choose|Tab|other target|Esc|close"
                        : "letter or Enter|choose|Esc|close",
                "What to do with %s?%s%s", aim_of(menu)->label, several ? "   Tab: " : "",
                several ? next->label : "");
    for (guint i = 0; i < menu->shown->len; i++)
        add_item(panel->page, menu, menu->shown->pdata[i]);
    if (menu->shown->len == 0)
        page_line(panel->page, TONE_PLAIN, "Nothing: it has ended.");
    panel->scroll.has_cursor = menu->shown->len > 0;
    panel->scroll.count = menu->shown->len;
}

static void choose(Panel *panel, const Item *item)
{
    Menu *menu = panel->state;
    if (item->signal < 0) {
        menu->entry = item;
        panel->typing = TRUE;
        panel->scroll = (Scroll){0};
        show_entry(panel);
    } else if (item->signal) {
        prompt_signal(panel->dashboard, aim_of(menu), item->signal);
    } else {
        prompt_action(panel->dashboard, menu->jobs, item->action);
    }
}

static gboolean take_signal(Panel *panel, GError **error)
{
    const Menu *menu = panel->state;
    const int signal = signal_parse(menu->typed->str, error);
    if (signal)
        prompt_signal(panel->dashboard, aim_of(menu), signal);
    return signal != 0;
}

static gboolean take_task(Panel *panel, GError **error)
{
    Menu *menu = panel->state;
    g_autofree char *number = g_strstrip(g_strdup(menu->typed->str));
    guint64 index = 0;
    const gboolean valid = g_ascii_string_to_unsigned(number, 10, 0, G_MAXINT, &index, NULL);
    g_autofree char *id = g_strdup_printf("%s_%u", menu->array, (guint)index);
    g_autofree char *step = NULL;
    Job *task = valid ? monitor_find_job(panel->dashboard->monitor, id, &step, NULL) : NULL;
    if (!task)
        return fail(error, RANKTOP_ERROR_USAGE, "array %s has no task '%s'", menu->array, number);
    GPtrArray *jobs = g_ptr_array_new();
    g_ptr_array_add(jobs, task);
    menu->aim = menu->aims->len;
    aims_add(menu->aims, NULL, jobs, "job %s", id);
    g_string_truncate(menu->typed, 0);
    g_clear_pointer(&menu->mistake, g_free);
    panel->typing = FALSE;
    show_items(panel);
    return TRUE;
}

static void type_entry(Panel *panel, const Press *press)
{
    Menu *menu = panel->state;
    g_autoptr(GError) error = NULL;
    if (press->key == PRESS_ENTER &&
        (menu->entry->signal == ONE_TASK ? take_task : take_signal)(panel, &error))
        return;
    g_free(menu->mistake);
    menu->mistake = error ? g_strdup(error->message) : NULL;
    press_edit(press, menu->typed);
    show_entry(panel);
}

static const Item *item_pressed(const Panel *panel, const Press *press)
{
    const GPtrArray *shown = ((const Menu *)panel->state)->shown;
    const int row = press->key == PRESS_ENTER   ? (int)panel->scroll.cursor
                    : press->key == PRESS_CLICK ? scroll_row_at(&panel->scroll, press->x, press->y)
                                                : -1;
    const gboolean digit = press->key >= '0' && press->key <= '9';
    for (guint i = 0; i < shown->len; i++) {
        const Item *item = shown->pdata[i];
        if ((int)i == row || (gunichar)item->key == press->key || (digit && item->signal == OTHER_SIGNAL))
            return item;
    }
    return NULL;
}

static gboolean press_key(Panel *panel, const Press *press)
{
    Menu *menu = panel->state;
    const Item *item = item_pressed(panel, press);
    if (press->key == PRESS_ESCAPE || (press->key == 'q' && !panel->typing)) {
        panel_close(panel->dashboard);
    } else if (panel->typing) {
        type_entry(panel, press);
    } else if (press->key == PRESS_TAB) {
        menu->aim = (menu->aim + 1) % menu->aims->len;
        show_items(panel);
    } else if (item) {
        if (press->key >= '0' && press->key <= '9')
            press_edit(press, menu->typed);
        choose(panel, item);
    } else {
        panel_scroll(panel, press);
    }
    return TRUE;
}

static void close_menu(Panel *panel)
{
    Menu *menu = panel->state;
    g_ptr_array_unref(menu->aims);
    g_ptr_array_unref(menu->jobs);
    g_ptr_array_unref(menu->shown);
    g_string_free(menu->typed, TRUE);
    g_free(menu->mistake);
}

void prompt_menu(Dashboard *dashboard)
{
    static const PanelType type = {.state_size = sizeof(Menu), .press = press_key, .close = close_menu};
    if (!prompt_may_open(dashboard))
        return;
    g_autoptr(GPtrArray) aims = view_aims(view_top(dashboard));
    if (aims->len == 0) {
        dashboard_notice(dashboard, "Choose a job or a rank first.");
        return;
    }
    Panel *panel = panel_open(dashboard, &type);
    *(Menu *)panel->state = (Menu){.aims = g_steal_pointer(&aims),
                                   .jobs = g_ptr_array_new(),
                                   .shown = g_ptr_array_new(),
                                   .typed = g_string_new(NULL)};
    show_items(panel);
}
