/* The command line of psolver-accel. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

static const char usage[] =
    "usage: psolver-accel info             backends and devices, and why any is unavailable\n"
    "       psolver-accel options [--json] the library's options, with their defaults\n"
    "       psolver-accel check            analytic solutions for every boundary condition\n"
    "       psolver-accel bench [GRID...]  the time for a pair, beside the textbook method\n"
    "       psolver-accel tune GRID...     find and keep the best tuning for this device\n"
    "       psolver-accel report FILE...   merge what bench --json wrote on several machines\n"
    "\n"
    "  GRID               h2o-32, uo2, graphene-h, aflatoxin, free-64, free-128, periodic-256,\n"
    "                     or free|wire|surface|periodic:N or :NXxNYxNZ\n"
    "  --backend NAME     auto, gpu, cuda, hip, opencl or cpu (default: PSA_BACKEND, else auto)\n"
    "  --options A=1,B=2  the library's options; bench takes several, and times each laid over\n"
    "                     the first\n"
    "check:\n"
    "  --report FILE      also try every route and feature, and write all that, the versions\n"
    "                     and a benchmark to FILE\n"
    "bench and tune:\n"
    "  --orbitals N       (default: 32 on a GPU; 4 to 8 on a CPU)\n"
    "  --repeats N        timed runs, of which the median counts (default: 3)\n"
    "bench:\n"
    "  --interface NAME   exchange (the default), bigdft (that host's calls), streamed (host\n"
    "                     arrays), stages (a call for each) or deferred (those, held back)\n"
    "  --device-grids N   the device memory for streaming (default: a quarter of the orbitals)\n"
    "  --setup            also time the set-up, without the kernel cache and with it\n"
    "  --profile          that, and each pass's time, bytes and share of the copy rate\n"
    "  --plot FILE        draw the speed-ups, and one pair's time by pass, as SVG\n"
    "  --kinds            time screening, a skew cell, the solvent, the energy and the stress\n"
    "  --mesh             time a k mesh instead, with --orbitals bands at each point\n"
    "  --kpoints N        its points along each periodic axis\n"
    "  --charges          time compensation charges, for 2, 8 and 64 atoms\n"
    "  --from FILE        time the orbitals in FILE to a tolerance: raw doubles on one GRID, or\n"
    "                     with no GRID a k mesh in the format of examples/crystals\n"
    "  --spacing H        of that grid, in bohr\n"
    "  --cutoff E         pass those grids as their plane waves up to E hartree\n"
    "  --tolerance T      it takes several\n"
    "  --sweep            every length from 12 to 256 and some up to 512, flat and long boxes,\n"
    "                     and 1 to 256 orbitals\n"
    "  --longest N        end the lengths of the sweep, or of --charges, at N\n"
    "  --no-baseline      leave out the textbook method, and so the check of the results\n"
    "  --json             a line of JSON for each result\n";

static int64_t positive(const char *option, const char *text)
{
    char *end = NULL;
    const int64_t value = strtoll(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] != '\0' || value < 1 || value > 100000)
        die(EXIT_USAGE, "%s is '%s': it must be a whole number from 1 to 100000", option, text);
    return value;
}

static double positive_real(const char *option, const char *text)
{
    char *end = NULL;
    const double value = strtod(text, &end);
    if (end == text || end[strspn(end, " \t\r\n")] != '\0' || !(value > 0))
        die(EXIT_USAGE, "%s is '%s': it must be a positive number, such as 1e-3 or 0.3", option,
            text);
    return value;
}

static void append(const char **list, int *count, const char *item)
{
    if (*count == MAX_LISTED)
        die(EXIT_USAGE, "more than %d grids, files or --options", MAX_LISTED);
    list[(*count)++] = item;
}

static enum interface interface_named(const char *name)
{
    for (int k = 0; k < COUNT_OF(interface_names); k++)
        if (strcasecmp(name, interface_names[k]) == 0)
            return (enum interface)k;
    die(EXIT_USAGE,
        "--interface is '%s': it must be exchange, bigdft, streamed, stages or deferred", name);
}

static void take_option(struct arguments *arguments, int option)
{
    switch (option) {
    case 'b': arguments->backend = optarg; break;
    case 'o': append(arguments->variants, &arguments->variant_count, optarg); break;
    case 'R': arguments->report = optarg; break;
    case 'P': arguments->plot = optarg; break;
    case 'n': arguments->orbitals = positive("--orbitals", optarg); break;
    case 'r': arguments->repeats = positive("--repeats", optarg); break;
    case 'l': arguments->longest = positive("--longest", optarg); break;
    case 'g': arguments->device_grids = positive("--device-grids", optarg); break;
    case 'i': arguments->interface = interface_named(optarg); break;
    case 's': arguments->setup = true; break;
    case 'p': arguments->setup = arguments->profile = true; break;
    case 'k': arguments->kinds = true; break;
    case 'm': arguments->mesh = true; break;
    case 'Q': arguments->charges = true; break;
    case 'K': arguments->kpoints = positive("--kpoints", optarg); break;
    case 'f': arguments->from = optarg; break;
    case 'H': arguments->spacing = positive_real("--spacing", optarg); break;
    case 'E': arguments->cutoff = positive_real("--cutoff", optarg); break;
    case 't':
        if (arguments->tolerance_count == MAX_LISTED || positive_real("--tolerance", optarg) > 1)
            die(EXIT_USAGE, "--tolerance is at most 1, and comes at most %d times", MAX_LISTED);
        arguments->tolerances[arguments->tolerance_count++] = strtod(optarg, NULL);
        break;
    case 'w': arguments->sweep = true; break;
    case 'N': arguments->no_baseline = true; break;
    case 'j': arguments->json = true; break;
    case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
    case 'V': puts("psolver-accel " PSA_RELEASE); exit(EXIT_SUCCESS);
    default: die(EXIT_USAGE, "try --help");
    }
}

static const char *parse(int argc, char **argv, struct arguments *arguments)
{
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'},
        {"options", required_argument, NULL, 'o'},
        {"report", required_argument, NULL, 'R'},
        {"orbitals", required_argument, NULL, 'n'},
        {"repeats", required_argument, NULL, 'r'},
        {"interface", required_argument, NULL, 'i'},
        {"plot", required_argument, NULL, 'P'},
        {"longest", required_argument, NULL, 'l'},
        {"profile", no_argument, NULL, 'p'},
        {"kinds", no_argument, NULL, 'k'},
        {"sweep", no_argument, NULL, 'w'},
        {"device-grids", required_argument, NULL, 'g'},
        {"setup", no_argument, NULL, 's'},
        {"no-baseline", no_argument, NULL, 'N'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {"mesh", no_argument, NULL, 'm'},
        {"charges", no_argument, NULL, 'Q'},
        {"kpoints", required_argument, NULL, 'K'},
        {"from", required_argument, NULL, 'f'},
        {"spacing", required_argument, NULL, 'H'},
        {"cutoff", required_argument, NULL, 'E'},
        {"tolerance", required_argument, NULL, 't'},
        {NULL, 0, NULL, 0},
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

static void check_combination(const struct arguments *a, bool is_bench, bool has_json)
{
    const bool draws = a->profile || a->plot != NULL, is_plain = a->interface == INTERFACE_EXCHANGE;
    if (a->json && !has_json)
        die(EXIT_USAGE, "--json goes with bench and options");
    if (!is_bench &&
        (draws || a->sweep || a->kinds || a->mesh || a->charges || a->setup || !is_plain))
        die(EXIT_USAGE, "one of these options goes with bench alone: try --help");
    if (draws + a->sweep + a->kinds + a->mesh + a->charges + !is_plain > 1)
        die(EXIT_USAGE, "--profile or --plot, --sweep, --kinds, --mesh, --charges and --interface "
                        "go one at a time");
    if (a->variant_count > 1 &&
        (!is_bench || a->interface == INTERFACE_BIGDFT || a->sweep || a->kinds))
        die(EXIT_USAGE, "this takes one --options: join them with commas");
    if (a->kpoints > (a->mesh ? 64 : 0))
        die(EXIT_USAGE, "--kpoints goes with --mesh, and is at most 64");
    if (a->mesh && a->setup)
        die(EXIT_USAGE, "--mesh takes no --setup");
    if (a->charges &&
        (a->setup || a->no_baseline || a->json || a->grid_count > 0 || a->variant_count > 1))
        die(EXIT_USAGE,
            "--charges takes no GRID, --setup, --no-baseline, --json or second --options");
    const int of_file = (a->from != NULL) + (a->tolerance_count > 0);
    if ((of_file > 0 || a->spacing > 0) &&
        (!is_bench || of_file < 2 || a->grid_count != (a->spacing > 0) || a->variant_count > 1 ||
         draws || a->sweep || a->kinds || a->mesh || a->charges || a->setup || a->no_baseline ||
         a->orbitals > 0 || !is_plain))
        die(EXIT_USAGE, "bench takes --from and --tolerance together, for raw grids with one GRID "
                        "and --spacing, and with "
                        "no other kind of timing");
    if (a->cutoff > 0 && !(a->spacing > 0))
        die(EXIT_USAGE, "--cutoff is for the raw grids of --from");
    if (a->sweep && a->grid_count > 0)
        die(EXIT_USAGE, "--sweep has its own grids");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(const struct arguments *, FILE *);
        bool takes_more;
    } commands[] = {{"info", run_info, false},   {"options", run_options, false},
                    {"check", run_check, false}, {"bench", run_bench, true},
                    {"tune", run_tune, true},    {"report", run_report, true}};
    struct arguments arguments = {.repeats = 3, .longest = 512};
    const char *command = parse(argc, argv, &arguments);
    for (int c = 0; c < COUNT_OF(commands); c++) {
        if (strcasecmp(command, commands[c].name) != 0)
            continue;
        const bool is_bench = commands[c].run == run_bench;
        check_combination(&arguments, is_bench, is_bench || commands[c].run == run_options);
        if (arguments.report != NULL && commands[c].run != run_check)
            die(EXIT_USAGE, "--report goes with check");
        if (arguments.report != NULL)
            return run_bug_report(&arguments);
        if (arguments.grid_count > 0 && !commands[c].takes_more)
            die(EXIT_USAGE, "%s takes no grid", command);
        const int status = commands[c].run(&arguments, stdout);
        if (fflush(stdout) != 0 || ferror(stdout))
            die(EXIT_FAILURE, "cannot write the output");
        return status;
    }
    die(EXIT_USAGE,
        "there is no command '%s': it must be info, options, check, bench, tune or report",
        command);
}
