/* Stands in for the status service inside libnccl, as NCCL's source describes it. A rank preloads it.
 *
 * The Nth question to any rank makes a folder asked.N, and is answered with the file report.N, or else
 * report. With neither, there is no answer. OLD_NCCL in the environment makes it a release without JSON or
 * MONITOR. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static int listener;
static int peers[2]; /* a connection of the service's own network, over which it gathers an answer */

static void say(int client, const char *text)
{
    send(client, text, strlen(text), MSG_NOSIGNAL);
}

static void report(int client)
{
    char name[32];
    int number = 0;
    do
        snprintf(name, sizeof name, "asked.%d", ++number);
    while (mkdir(name, 0700) != 0 && number < 1000);
    static char gathered[32768];
    send(peers[0], gathered, sizeof gathered, 0);
    recv(peers[1], gathered, sizeof gathered, MSG_WAITALL);
    snprintf(name, sizeof name, "report.%d", number);
    const int file = open(access(name, R_OK) == 0 ? name : "report", O_RDONLY);
    struct stat about;
    if (file < 0 || fstat(file, &about) != 0) {
        recv(client, name, 1, 0);
        return;
    }
    void *text = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    send(client, text, (size_t)about.st_size, MSG_NOSIGNAL);
    munmap(text, (size_t)about.st_size);
    close(file);
}

static int starts(const char *line, const char *word)
{
    return strncasecmp(line, word, strlen(word)) == 0;
}

static void converse(int client)
{
    const int is_new = !getenv("OLD_NCCL");
    for (char line[256] = ""; recv(client, line, sizeof line - 1, 0) > 0; memset(line, 0, sizeof line)) {
        if (starts(line, "status") || starts(line, "verbose status")) {
            report(client);
            return;
        }
        if (starts(line, "client protocol "))
            say(client, "SERVER PROTOCOL 2\n");
        else if (starts(line, "timeout ") || (is_new && starts(line, "set format json")))
            say(client, "OK\n");
        else if (is_new && starts(line, "monitor "))
            say(client, "ERROR: Invalid event group\n");
        else
            say(client, "ERROR: Unknown command\n");
    }
}

static void *serve(void *unused)
{
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client))
        converse(client);
    return unused;
}

static int listen_on(struct sockaddr_in *address)
{
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int));
    if (bind(fd, (struct sockaddr *)address, sizeof *address) != 0 || listen(fd, 64) != 0)
        abort();
    getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address});
    return fd;
}

__attribute__((constructor)) static void start(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    const int meeting = listen_on(&address);
    peers[0] = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(peers[0], (struct sockaddr *)&address, sizeof address) != 0)
        abort();
    peers[1] = accept(meeting, NULL, NULL);
    const char *setting = getenv("NCCL_RAS_ADDR");
    address.sin_port = htons(setting ? (uint16_t)strtol(strrchr(setting, ':') + 1, NULL, 10) : 28028);
    listener = listen_on(&address);
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
}
