/* Preloaded, it makes the file system one that has no locks, as Lustre may be mounted. */
#include <errno.h>
#include <sys/file.h>

int flock(int fd, int operation)
{
    (void)fd, (void)operation;
    errno = ENOSYS;
    return -1;
}
