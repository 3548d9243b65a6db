/* Prints lib/routes/cpu/passes/butterflies.h. A GPU has its DFTs written at run time, and the CPU,
 * which compiles nothing then, has the same ones written here. */
#include <stdio.h>

#include "base/codelets.h"

int main(void)
{
    struct text dfts = {0}, radices = {0};
    for (int radix = 1; radix <= MAX_CPU_RADIX; radix++) {
        char name[16];
        snprintf(name, sizeof name, "dft_%d", radix);
        psai_text_add(&dfts, "\n");
        psai_write_dft(&dfts, name, radix, radix, false);
        psai_text_print(&radices, " X(%d)", radix);
    }
    const bool failed = dfts.failed || radices.failed ||
                        printf("#define RADICES(X)%s\n%s", radices.bytes, dfts.bytes) < 0;
    psai_text_free(&dfts);
    psai_text_free(&radices);
    return failed;
}
