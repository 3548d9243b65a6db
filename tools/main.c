/* The command line of psolver-accel. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

static const char usage[] =
    "usage: psolver-accel info    the backends and devices, and why any is unavailable\n"
    "       psolver-accel check   analytic solutions for every boundary condition\n"
    "       psolver-accel bench [GRID...]\n"
    "                             the time for a pair of orbitals, beside the textbook method\n"
    "\n"
    "  --backend NAME      auto, gpu, cuda, hip, opencl or cpu (default: PSA_BACKEND, else auto)\n"
    "  --options A=1,B=2   the library's options; bench takes several, and times each laid over\n"
"                      the first\n"
    "\n"
    "check:\n"
    "  --report FILE       write versions, devices, checks and a benchmark to FILE\n"
    "\n"
    "bench:\n"
    "  GRID                h2o-32, uo2, graphene-h, aflatoxin, free-64, free-128, periodic-256,\n"
    "                      or free|wire|surface|periodic:N or :NXxNYxNZ\n"
    "  --orbitals N        (default: 32 on a GPU; 4 to 8 on a CPU)\n"
    "  --repeats N         timed runs, of which the median counts (default: 3)\n"
    "  --interface NAME    exchange (psa_exchange; the default) or bigdft (that host's calls)\n"
    "  --setup             also time the set-up, without the kernel cache and with it\n"
    "  --no-baseline       leave out the textbook method, and so the check of the results\n"
    "  --json              a line of JSON for each result\n";

static int64_t positive(const char *option, const char *text)
{
    char *end = NULL;
    const int64_t value = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || value < 1 || value > 100000)
        die(EXIT_USAGE, "%s is '%s': it must be a whole number from 1 to 100000", option, text);
    return value;
}

static void append(const char **list, int *count, const char *item)
{
    if (*count == MAX_LISTED)
        die(EXIT_USAGE, "more than %d grids or --options", MAX_LISTED);
    list[(*count)++] = item;
}

static void take_option(struct arguments *arguments, int option)
{
    switch (option) {
    case 'b': arguments->backend = optarg; break;
    case 'o': append(arguments->variants, &arguments->variant_count, optarg); break;
    case 'R': arguments->report = optarg; break;
    case 'n': arguments->orbitals = positive("--orbitals", optarg); break;
    case 'r': arguments->repeats = positive("--repeats", optarg); break;
    case 's': arguments->setup = true; break;
    case 'N': arguments->no_baseline = true; break;
    case 'j': arguments->json = true; break;
    case 'i':
        arguments->bigdft = strcasecmp(optarg, "bigdft") == 0;
        if (!arguments->bigdft && strcasecmp(optarg, "exchange") != 0)
            die(EXIT_USAGE, "--interface is '%s': it must be exchange or bigdft", optarg);
        break;
    case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
    case 'V': puts("psolver-accel " PSA_RELEASE); exit(EXIT_SUCCESS);
    default: die(EXIT_USAGE, "try --help");
    }
}

static const char *parse(int argc, char **argv, struct arguments *arguments)
{
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'}, {"options", required_argument, NULL, 'o'},
        {"report", required_argument, NULL, 'R'},  {"orbitals", required_argument, NULL, 'n'},
        {"repeats", required_argument, NULL, 'r'}, {"interface", required_argument, NULL, 'i'},
        {"setup", no_argument, NULL, 's'},         {"no-baseline", no_argument, NULL, 'N'},
        {"json", no_argument, NULL, 'j'},          {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},       {NULL, 0, NULL, 0},
    };
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        take_option(arguments, option);
    if (optind == argc)
        die(EXIT_USAGE, "no command\n%s", usage);
    for (int a = optind + 1; a < argc; a++)
        append(arguments->grids, &arguments->grid_count, argv[a]);
    if (arguments->variant_count == 0)
        append(arguments->variants, &arguments->variant_count, "");
    return argv[optind];
}

int main(int argc, char **argv)
{
    struct arguments arguments = {.repeats = 3};
    const char *command = parse(argc, argv, &arguments);
    const bool is_check = strcmp(command, "check") == 0;
    if (arguments.report != NULL && !is_check)
        die(EXIT_USAGE, "--report goes with check");
    if (arguments.report != NULL)
        return run_report(&arguments);
    if (arguments.bigdft && arguments.variant_count > 1)
 die(EXIT_USAGE, "--interface bigdft takes one --options");
 if (strcmp(command, "bench") == 0)
        return run_bench(&arguments, stdout);
    if (!is_check && strcmp(command, "info") != 0)
        die(EXIT_USAGE, "there is no command '%s': it must be info, check or bench", command);
    if (arguments.grid_count > 0 || arguments.variant_count > 1)
        die(EXIT_USAGE, "%s takes no grid, and one --options", command);
    return is_check ? run_check(&arguments, stdout) : run_info(&arguments, stdout);
}
