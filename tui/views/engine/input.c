#include "tui/views/engine/input.h"

#include <curses.h>

enum {
    PASTE_BEGINS = KEY_MAX + 1000,
    PASTE_ENDS,
    ESCAPE_DELAY_MS = 25,
    BATCH_LIMIT = 4096,
    LINE_LIMIT = 256,
    DELIBERATE_MOST = 3, /* "x", a signal's letter and "y" */
    TYPED_MOST = 5,
    PASTE_ECHO_US = 100 * 1000,     /* a paste may arrive in pieces */
    PASTE_SILENCE_US = 3000 * 1000, /* one whose end mark was lost must not swallow keys for ever */
};

/* Terminals often send the spelling that TERM does not promise. */
static const struct {
    int code;
    gunichar key;
    const char *spellings[2];
} special_keys[] = {
    {KEY_UP, PRESS_UP, {"\033[A", "\033OA"}},
    {KEY_DOWN, PRESS_DOWN, {"\033[B", "\033OB"}},
    {KEY_RIGHT, PRESS_RIGHT, {"\033[C", "\033OC"}},
    {KEY_LEFT, PRESS_LEFT, {"\033[D", "\033OD"}},
    {KEY_HOME, PRESS_HOME, {"\033[H", "\033[1~"}},
    {KEY_END, PRESS_END, {"\033[F", "\033[4~"}},
    {KEY_PPAGE, PRESS_PAGE_UP, {"\033[5~"}},
    {KEY_NPAGE, PRESS_PAGE_DOWN, {"\033[6~"}},
    {KEY_BTAB, PRESS_BACK_TAB, {"\033[Z"}},
    {KEY_BACKSPACE, PRESS_BACKSPACE, {"\177", "\b"}},
    {KEY_ENTER, PRESS_ENTER, {"\n"}},
    {KEY_F(1), PRESS_F1},
};

static gboolean inside_paste;
static gint64 pasted_at;

void input_set_up(void)
{
    raw();
    noecho();
    nonl();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    keyok(KEY_MOUSE, FALSE);
    define_key("\033[200~", PASTE_BEGINS);
    define_key("\033[201~", PASTE_ENDS);
    for (gsize i = 0; i < G_N_ELEMENTS(special_keys); i++)
        for (gsize j = 0; j < 2 && special_keys[i].spellings[j]; j++)
            define_key(special_keys[i].spellings[j], special_keys[i].code);
}

static Press read_special(int code)
{

    if (code == PASTE_BEGINS || code == PASTE_ENDS) {
        inside_paste = code == PASTE_BEGINS;
        pasted_at = inside_paste ? g_get_monotonic_time() : pasted_at;
    }
    for (gsize i = 0; i < G_N_ELEMENTS(special_keys); i++)
        if (special_keys[i].code == code)
            return (Press){.key = special_keys[i].key};
    return (Press){0};
}

static Press mouse_press(int button, int column, int line)
{
    static const gunichar keys[] = {[0] = PRESS_CLICK, [64] = PRESS_WHEEL_UP, [65] = PRESS_WHEEL_DOWN};
    const gboolean known = button >= 0 && button < (int)G_N_ELEMENTS(keys);
    return (Press){known ? keys[button] : 0, ORIGIN_TYPED, column - 1, line - 1};
}

/* Reads what follows "ESC [": a mouse report in its new or old form, or something that is no key.
 * Returns how many presses it was spelt with. */
static guint read_sequence(const Press *rest, guint count, Press *press)
{
    if (count >= 4 && rest[0].key == 'M') {
        *press = mouse_press((int)rest[1].key - ' ', (int)rest[2].key - ' ', (int)rest[3].key - ' ');
        return 4;
    }
    int numbers[3] = {0};
    guint field = 0;
    guint length = 0;
    for (; length < count && rest[length].key >= ' ' && rest[length].key < '@'; length++) {
        const int digit = g_ascii_digit_value((char)rest[length].key);
        field += rest[length].key == ';';
        if (digit >= 0 && field < G_N_ELEMENTS(numbers))
            numbers[field] = MIN(numbers[field], G_MAXSHORT) * 10 + digit;
    }
    const gboolean mouse = length < count && rest[0].key == '<' && rest[length].key == 'M';
    *press = mouse ? mouse_press(numbers[0], numbers[1], numbers[2]) : (Press){0};
    return MIN(length + 1, count);
}

/* Curses knows only the mouse reports that TERM names, which in tmux and screen end at column 223. */
static void read_sequences(GArray *presses)
{
    Press *all = (Press *)presses->data;
    guint kept = 0;
    for (guint i = 0; i < presses->len; i++) {
        Press press = all[i];
        if (press.key == PRESS_ESCAPE && press.origin != ORIGIN_PASTE && i + 1 < presses->len &&
            all[i + 1].key == '[')
            i += 1 + read_sequence(&all[i + 2], presses->len - i - 2, &press);
        if (press.key)
            all[kept++] = press;
    }
    g_array_set_size(presses, kept);
}

GArray *input_read(void)
{
    GArray *presses = g_array_new(FALSE, FALSE, sizeof(Press));
    const gint64 since_paste = g_get_monotonic_time() - pasted_at;
    inside_paste = inside_paste && since_paste < PASTE_SILENCE_US;
    wint_t code = 0;
    for (int kind = 0; presses->len < BATCH_LIMIT && (kind = get_wch(&code)) != ERR;) {
        Press press = kind == KEY_CODE_YES ? read_special((int)code) : (Press){.key = code};
        press.origin = inside_paste ? ORIGIN_PASTE : ORIGIN_TYPED;
        if (press.key)
            g_array_append_val(presses, press);
    }
    read_sequences(presses);
    if (input_judge(presses, since_paste < PASTE_ECHO_US))
        pasted_at = g_get_monotonic_time();
    return presses;
}

gboolean input_judge(GArray *presses, gboolean just_after_paste)
{
    Press *all = (Press *)presses->data;
    guint letters = 0;
    guint changes = 0; /* a held key repeats, and a slow link delivers the repeats at once */
    gboolean pasted = FALSE;
    for (guint i = 0; i < presses->len; i++) {
        pasted |= all[i].origin == ORIGIN_PASTE;
        if (all[i].origin != ORIGIN_PASTE && press_is_text(&all[i])) {
            letters++;
            changes += i == 0 || all[i].key != all[i - 1].key;
        }
    }
    const gboolean burst = changes > TYPED_MOST;
    for (guint i = 0; i < presses->len; i++)
        if (all[i].origin != ORIGIN_PASTE)
            all[i].origin = burst ? ORIGIN_BURST : ORIGIN_TYPED;
    if (presses->len && letters <= DELIBERATE_MOST && !pasted && !just_after_paste)
        all[presses->len - 1].origin = ORIGIN_DELIBERATE;
    return pasted || burst;
}

gboolean press_is_text(const Press *press)
{
    return press->key < PRESS_UP && g_unichar_isprint(press->key);
}

gboolean press_edit(const Press *press, GString *line)
{
    if (press_is_text(press)) {
        if (line->len < LINE_LIMIT)
            g_string_append_unichar(line, press->key);
    } else if (press->key == CONTROL('U')) {
        g_string_truncate(line, 0);
    } else if (press->key != PRESS_BACKSPACE) {
        return FALSE;
    } else if (line->len) {
        g_string_truncate(line, (gsize)(g_utf8_prev_char(line->str + line->len) - line->str));
    }
    return TRUE;
}
