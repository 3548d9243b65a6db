/* What mpirun, srun and their like tell a process through its environment. The library links no
 * MPI, and a host may have ranks without ever telling it. */
#ifndef PSA_BASE_LAUNCHER_H
#define PSA_BASE_LAUNCHER_H

#include <stdint.h>

/* Both are 0 if no launcher started this process. */
int64_t psai_rank_in_job(void);
int64_t psai_rank_on_node(void);

/* 1 if no launcher started this process. */
int64_t psai_ranks_on_node(void);

/* This rank's equal share of the processors that the node's ranks have between them: at least 1,
 * and INT64_MAX if it is alone. */
int64_t psai_share_of_node(void);

#endif
