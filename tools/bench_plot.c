/* The results as an SVG picture: the speed-ups, and one pair's time, pass after pass. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

enum { ROW = 26, BAR = 18, TOP = 64, LABELS = 150, SPEEDUPS = 240, GAP = 60, TIMELINE = 380 };

static void write_text(FILE *out, double x, int y, const char *anchor, const char *text)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">", x, y, anchor);
    for (; *text != '\0'; text++)
        fprintf(out, *text == '<' || *text == '&' ? "&#%d;" : "%c", *text);
    fputs("</text>\n", out);
}

static void write_bar(FILE *out, double x, int y, double width, const char *colour)
{
    fprintf(out, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", x, y,
            width, BAR, colour);
}

static void write_row(FILE *out, const struct bench_result *r, int y, double largest)
{
    static const char *const colours[] = {"#9ecae1", "#fdd0a2", "#a1d99b"};
    const double speedup = r->textbook_pair / r->pair, baseline = y + BAR - 5;
    const double busy = r->pass_time[X_FORWARD] + r->pass_time[COLUMNS] + r->pass_time[X_INVERSE];
    char text[2 * TEXT_SIZE];
    snprintf(text, sizeof text, "%s %.100s", r->grid, r->options);
    write_text(out, LABELS - 8, (int)baseline, "end", text);
    if (isfinite(speedup)) {
        write_bar(out, LABELS, y, SPEEDUPS * speedup / largest, "#3182bd");
        snprintf(text, sizeof text, "%.1f×", speedup);
        write_text(out, LABELS + SPEEDUPS * speedup / largest + 4, (int)baseline, "start", text);
    }
    double x = LABELS + SPEEDUPS + GAP;
    for (int p = X_FORWARD; p <= X_INVERSE && busy > 0; p++) {
        const double width = TIMELINE * r->pass_time[p] / busy;
        write_bar(out, x, y, width, colours[p]);
        snprintf(text, sizeof text, "%.*f", r->pass_time[p] < 1e-4, 1e6 * r->pass_time[p]);
        write_text(out, x + width / 2, (int)baseline, "middle", text);
        x += width;
    }
}

void draw_plot(const char *path, const struct bench_result *results, int count)
{
    FILE *out = fopen(path, "w");
    if (out == NULL)
        die(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
    double largest = 1;
    for (int k = 0; k < count; k++)
        largest = fmax(largest, results[k].textbook_pair / results[k].pair);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "font-family=\"sans-serif\" font-size=\"12\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            LABELS + SPEEDUPS + GAP + TIMELINE + 16, TOP + ROW * count + 8);
    write_text(out, 8, 20, "start", results[0].device);
    write_text(out, LABELS, TOP - 12, "start", "speed-up over the textbook method");
    write_text(out, LABELS + SPEEDUPS + GAP, TOP - 12, "start",
               "one pair in µs: x forward, then y and z, then x inverse");
    for (int k = 0; k < count; k++)
        write_row(out, &results[k], TOP + ROW * k, largest);
    fputs("</svg>\n", out);
    const bool is_whole = ferror(out) == 0;
    if (fclose(out) != 0 || !is_whole)
        die(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
}
