/* Preloaded, it sends what is written to the kernel cache's drafts to /dev/full or, with
 * DIE_IN_MID_WRITE set, has the system kill the process 4 KiB into the first. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

FILE *fdopen(int fd, const char *modes)
{
    FILE *(*real)(int, const char *) = NULL;
    void *address = dlsym(RTLD_NEXT, "fdopen");
    memcpy(&real, &address, sizeof address);
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (modes[0] == 'w' && readlink(link, path, sizeof path - 1) > 0 &&
        strstr(path, "/kernel-") != NULL) {
        if (getenv("DIE_IN_MID_WRITE") != NULL) {
            signal(SIGXFSZ, SIG_DFL);
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
            return real(fd, modes);
        }
        const int full = open("/dev/full", O_WRONLY);
        dup2(full, fd);
        close(full);
    }
    return real(fd, modes);
}
