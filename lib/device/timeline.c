/* The file that PSA_TRACE names, in the JSON trace format that Perfetto opens. It is valid after
 * every flush, since a host may end at any time. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/launcher.h"
#include "base/process.h"
#include "device/context.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *file;
static int tracks, file_forks;

const char *psai_trace_path(void)
{
    const char *path = getenv("PSA_TRACE");
    if (path == NULL || psai_is_word(path, "") || psai_switch_value(path) == 0)
        return NULL;
    return psai_switch_value(path) == 1 ? "psa-trace.json" : path;
}

/* A forked child shares its parent's place in the file, and leaves it to the parent. */
static bool is_ours(void)
{
    return file != NULL && file_forks == psai_forks();
}

/* -1 with errno EEXIST if another process may be writing to the file. Some file systems have no
 * locks, and there only a file that did not exist is known to be free. */
static int open_if_free(const char *path)
{
    const int made = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
              descriptor = made >= 0 || errno != EEXIST ? made : open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0 || flock(descriptor, LOCK_EX | LOCK_NB) == 0 ||
        (made >= 0 && errno != EWOULDBLOCK))
        return descriptor;
    close(descriptor);
    errno = EEXIST;
    return -1;
}

/* The first rank gets the name, and other processes add their host and number to it. The rank
 * decides before the lock, which on a cluster may hold only within a node. */
static int open_file(const char *typed)
{
    char path[4096];
    PSA_TRY(psai_expand_home(typed, path, sizeof path));
    tracks = 0;
    file_forks = psai_forks();
    const bool is_first = psai_rank_in_job() == 0;
    int descriptor = is_first ? open_if_free(path) : -1;
    if (descriptor < 0 && (!is_first || errno == EEXIST)) {
        char host[256] = "", own[4400];
        gethostname(host, sizeof host - 1);
        snprintf(own, sizeof own, "%s.%s.%ld", path, host, (long)getpid());
        descriptor = open(own, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    }
    file = descriptor >= 0 && ftruncate(descriptor, 0) == 0 ? fdopen(descriptor, "w") : NULL;
    if (file != NULL)
        return PSA_OK;
    psai_set_message("PSA_TRACE is '%.500s', which cannot be written: %s", path, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return PSA_ERROR_ARGUMENT;
}

int psai_timeline_add_track(const char *title, int *track)
{
    pthread_mutex_lock(&lock);
    const int status = is_ours() ? PSA_OK : open_file(psai_trace_path());
    if (status == PSA_OK) {
        *track = ++tracks;
        fprintf(file,
                "%s{\"ph\":\"M\",\"pid\":%ld,\"tid\":%d,\"name\":\"thread_name\",\"args\":{"
                "\"name\":\"%s\"}}",
                tracks == 1 ? "[" : ",\n", (long)getpid(), *track, title);
    }
    pthread_mutex_unlock(&lock);
    psai_timeline_flush();
    return status;
}

/* Microseconds, written as two integers so that the host's locale cannot put a comma between. */
void psai_timeline_write(int track, const char *name, double start, double seconds, int64_t bytes)
{
    const int64_t at = llround(1e9 * fmod(start, 1e6)), length = llround(1e9 * seconds);
    pthread_mutex_lock(&lock);
    if (is_ours())
        fprintf(file,
                ",\n{\"ph\":\"X\",\"pid\":%ld,\"tid\":%d,\"name\":\"%s\",\"ts\":%" PRId64
                ".%03d,\"dur\":%" PRId64 ".%03d,\"args\":{\"peak_bytes\":%" PRId64 "}}",
                (long)getpid(), track, name, at / 1000, (int)(at % 1000), length / 1000,
                (int)(length % 1000), bytes);
    pthread_mutex_unlock(&lock);
}

void psai_timeline_flush(void)
{
    pthread_mutex_lock(&lock);
    if (is_ours()) {
        fputs("]\n", file);
        fflush(file);
        fseek(file, -2, SEEK_CUR);
    }
    pthread_mutex_unlock(&lock);
}
