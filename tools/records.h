/* Reading back what bench --json wrote, also after a person or a tool has reformatted it. */
#ifndef PSA_TOOLS_RECORDS_H
#define PSA_TOOLS_RECORDS_H

enum { FIELD_SIZE = 128 };

/* Numbers that are absent or null are NaN. */
struct record {
    char grid[FIELD_SIZE], device[FIELD_SIZE], backend[FIELD_SIZE], interface[FIELD_SIZE];
    double threads, pair_us, speedup, efficiency;
};

/* Reads the next object, and moves *text past it. Gives 1 for a record, 0 at the end, and -1 with
 * *problem set and *text at the fault. */
int read_record(const char **text, struct record *record, const char **problem);

#endif
