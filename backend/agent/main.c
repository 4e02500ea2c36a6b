/* ranktop-agent: a node's side of ranktop. It speaks the protocol on its standard input and output. */
#include "backend/agent/search_paths.h"
#include "backend/agent/server.h"
#include "backend/protocol/protocol.h"
#include "backend/system/thread_limit.h"
#include "rmgr/base/text.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static void set_limits(void)
{
    /* One byte is too little for a core file, and unlike none it also stops a piped core_pattern. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

/* A signal for the whole job also reaches this step. TERM, with which the job ends, still ends it. */
static void ignore_job_signals(void)
{
    for (int number = 1; number <= SIGRTMAX; number++)
        if (number != SIGTERM && number != SIGCHLD && number != SIGSEGV && number != SIGBUS)
            (void)signal(number, SIG_IGN);
}

int main(int argc, char **argv)
{
    search_paths_keep_local();
    prctl(PR_SET_NAME, "ranktop-agent");
    text_prepare_for_threads();
    thread_limit_explain(NULL);
    set_limits();
    (void)signal(SIGPIPE, SIG_IGN);
    /* A session of its own gets a fair share of the processors against spinning ranks. A step has one
     * already, and must stay where its scheduler can find it. */
    if (argc > 1 && g_str_equal(argv[1], "--in-step"))
        ignore_job_signals();
    else
        setsid();

    /* The kernel releases whatever a capture still holds. */
    if (!server_run(STDIN_FILENO, STDOUT_FILENO, PROTOCOL_SILENCE_SECONDS))
        _exit(0);
    return 0;
}
