/* Reading words, numbers and paths as people type them. */
#ifndef PSA_BASE_WORDS_H
#define PSA_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

#define BLANKS " \t\r\n"

/* Whether `text`, less the blanks around it, is `word` in any letter case. */
bool psai_is_word(const char *text, const char *word);
bool psai_matches(const char *text, const char *word, size_t length);

/* 1 for yes, on, true or 1; 0 for their opposites; and -1 for any other text. */
int psai_switch_value(const char *text);

/* Puts the home directory in place of a leading ~, as a shell does not after a comma. */
int psai_expand_home(const char *path, char *expanded, size_t size);

/* As strtod, with Fortran's exponents too, whatever the host's locale and traps. */
int psai_read_real(const char *text, double *value, char **end);

#endif
