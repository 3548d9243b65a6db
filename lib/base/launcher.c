#include "base/launcher.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

/* The number that the first of these variables starts with. In each list the launchers' own come
 * before Slurm's, which mpirun inside a job leaves stale. */
static int64_t first_number(const char *const *variables)
{
    for (; *variables != NULL; variables++) {
        const char *text = getenv(*variables);
        char *end = NULL;
        const int64_t number = text != NULL ? strtoll(text, &end, 10) : -1;
        if (number >= 0 && end != text)
            return number;
    }
    return 0;
}

int64_t psai_rank_in_job(void)
{
    return first_number((const char *[]){"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK",
                                         "PMIX_RANK", "PALS_RANKID", "FLUX_TASK_RANK",
                                         "SLURM_PROCID", NULL});
}

int64_t psai_rank_on_node(void)
{
    return first_number((const char *[]){"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
                                         "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "PMI_LOCAL_RANK",
                                         "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID", NULL});
}

/* A rank that is bound sees only its own processors, so those of the launcher count. It starts each
 * rank as a process group, whose leader may be a script that is bound like the rank. */
static int64_t launchers_processors(void)
{
#ifdef __linux__
    char path[64], status[1024] = "";
    snprintf(path, sizeof path, "/proc/%ld/stat", (long)getpgrp());
    FILE *file = fopen(path, "re");
    const char *after_name =
        file != NULL && fgets(status, sizeof status, file) != NULL ? strrchr(status, ')') : NULL;
    if (file != NULL)
        fclose(file);
    const long launcher = after_name != NULL ? strtol(after_name + strlen(") S "), NULL, 10) : 0;
    cpu_set_t processors;
    if (launcher > 0 && sched_getaffinity((pid_t)launcher, sizeof processors, &processors) == 0)
        return CPU_COUNT(&processors);
#endif
    return sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t psai_ranks_on_node(void)
{
    return max64(
        1, first_number((const char *[]){"OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE",
                                         "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE",
                                         "SLURM_STEP_TASKS_PER_NODE", NULL}));
}

int64_t psai_share_of_node(void)
{
    const int64_t ranks = psai_ranks_on_node();
    return ranks > 1 ? max64(1, launchers_processors() / ranks) : INT64_MAX;
}
