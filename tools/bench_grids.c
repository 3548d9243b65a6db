/* The grids that bench knows, and the reading of others. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"

/* The first four are the systems of BigDFT's own benchmark. */
const struct bench_grid named_grids[GPU_DEFAULT_GRIDS] = {
    {"h2o-32", {96, 96, 96}, {1, 1, 1}},          {"uo2", {108, 108, 108}, {1, 1, 1}},
    {"graphene-h", {216, 91, 216}, {1, 0, 1}},    {"aflatoxin", {209, 191, 145}, {0, 0, 0}},
    {"free-64", {64, 64, 64}, {0, 0, 0}},         {"free-128", {128, 128, 128}, {0, 0, 0}},
    {"periodic-256", {256, 256, 256}, {1, 1, 1}},
};

static const struct bench_grid boundaries[] = {{"free", .periodic = {0, 0, 0}},
                                               {"wire", .periodic = {0, 0, 1}},
                                               {"surface", .periodic = {1, 0, 1}},
                                               {"periodic", .periodic = {1, 1, 1}}};

static bool read_lengths(const char *text, int64_t n[3])
{
    for (int a = 0; a < 3; a++) {
        char *end = NULL;
        n[a] = strtoll(text, &end, 10);
        if (end == text)
            return false;
        if (*end == '\0' && a == 0)
            n[1] = n[2] = n[0];
        if (*end == '\0' || strchr("xX,", *end) == NULL)
            return *end == '\0' && a != 1;
        text = end + 1;
    }
    return false;
}

bool read_grid(const char *text, struct bench_grid *grid)
{
    for (int g = 0; g < COUNT_OF(named_grids); g++) {
        *grid = named_grids[g];
        if (strcasecmp(text, grid->name) == 0)
            return true;
    }
    for (int b = 0; b < COUNT_OF(boundaries); b++) {
        *grid = boundaries[b];
        const size_t length = strlen(grid->name);
        if (strncasecmp(text, grid->name, length) == 0 &&
            (text[length] == ':' || text[length] == '-') &&
            read_lengths(text + length + 1, grid->n)) {
            grid->name = text;
            return true;
        }
    }
    return false;
}

struct bench_grid parse_grid(const char *text)
{
    struct bench_grid grid;
    if (!read_grid(text, &grid))
        die(EXIT_USAGE,
            "the grid '%s' is neither a name from --help nor like free:96 or surface:64x40x64",
            text);
    return grid;
}
