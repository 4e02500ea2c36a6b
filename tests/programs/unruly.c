/* A process that sticks for ever, in a function whose name is fit to upset a terminal or a shell. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>

static sem_t never;

void stick(void) __asm__("\"odd\033]0;TITLE\007$(touch pwned)\377\"");

void stick(void)
{
    while (sem_wait(&never) != 0) /* the line with a tab:	here */
        continue;
}

static void *help(void *unused)
{
    prctl(PR_SET_NAME, "helper\033[2J");
    sem_wait(&never);
    return unused;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sem_init(&never, 0, 0);
    pthread_t helper;
    pthread_create(&helper, NULL, help, NULL);
    stick();
}
