/* @BLYCK@:shim  blyck_dbg("after-add", BLYCK_VAL(qty), BLYCK_VAL(name)); blyck_assert(total >= 0, "total-ok", BLYCK_VAL(total));
   C11, or C99 with GCC or Clang. Takes numbers, strings and pointers. Silent under NDEBUG, unless BLYCK_DEBUG=1. */
#ifndef BLYCK_H
#define BLYCK_H
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { const char *name, *text; char plain[48]; int bare; } blyck_val;

#define BLYCK_READER(suffix, type, format, is_bare) \
    static inline blyck_val blyck_##suffix(const char *name, type x) { \
        blyck_val val = {name, NULL, "", is_bare}; \
        snprintf(val.plain, sizeof val.plain, format, x); \
        return val; \
    }
BLYCK_READER(signed, long long, "%lld", 1)
BLYCK_READER(unsigned, unsigned long long, "%llu", 1)
BLYCK_READER(real, long double, "%.15Lg", 1)
static inline blyck_val blyck_text(const char *name, const char *x) { return (blyck_val){name, x, "null", !x}; }
static inline blyck_val blyck_pointer(const char *name, const volatile void *x) {
    blyck_val val = {name, NULL, "null", !x};
    if (x) snprintf(val.plain, sizeof val.plain, "0x%zx", (size_t)x);
    return val;
}
#ifdef __GNUC__
#define BLYCK_GENERIC __extension__ _Generic
#else
#define BLYCK_GENERIC _Generic
#endif
/* The conditional promotes small integers and bit-fields, and turns an array into a pointer. */
#define BLYCK_NAMED(name, x) BLYCK_GENERIC(1 ? (x) : 0, int: blyck_signed, long: blyck_signed, long long: blyck_signed, \
    unsigned: blyck_unsigned, unsigned long: blyck_unsigned, unsigned long long: blyck_unsigned, \
    float: blyck_real, double: blyck_real, long double: blyck_real, \
    char *: blyck_text, const char *: blyck_text, default: blyck_pointer)(name, x)
#define BLYCK_VAL(x) BLYCK_NAMED(#x, x)

static inline void blyck_quote(FILE *out, const char *text) {
    for (; *text; text++)
        fprintf(out, (unsigned char)*text < 32 || *text == '"' || *text == '\\' ? "\\u%04x" : "%c", (unsigned char)*text);
}

static inline int blyck_on(void) {
#ifdef NDEBUG
    const char *wake = getenv("BLYCK_DEBUG");
    return wake && !strcmp(wake, "1");
#else
    return 1;
#endif
}

static inline void blyck_emit(const char *level, const char *file, int line, const char *label, blyck_val *vals) {
    int saved = errno;
    const char *path = getenv("BLYCK_TTY");
    FILE *terminal = path ? fopen(path, "a") : NULL, *out = terminal ? terminal : stderr;
    fputs("@BLYCK@ {\"label\":\"", out), blyck_quote(out, label), fputs("\",\"vals\":{", out);
    for (blyck_val *val = vals; val->name; val++) {
        char *comma = strchr(val->plain, ',');
        const char *quote = val->bare && !strpbrk(val->plain, "ai") ? "" : "\""; /* nan and inf are no JSON */
        if (comma) *comma = '.';
        fputs(val == vals ? "\"" : ",\"", out), blyck_quote(out, val->name), fprintf(out, "\":%s", quote);
        blyck_quote(out, val->text ? val->text : val->plain), fputs(quote, out);
    }
    fprintf(out, "},\"level\":\"%s\",\"loc\":\"", level), blyck_quote(out, file), fprintf(out, ":%d\"}\n", line);
    if (terminal) fclose(terminal); else fflush(stderr);
    errno = saved;
}

#define BLYCK_SAY(level, label, ...) blyck_emit(level, __FILE__, __LINE__, label, (blyck_val[]){__VA_ARGS__})
#define blyck_dbg(...) do { if (blyck_on()) BLYCK_SAY("debug", __VA_ARGS__, {NULL, NULL, "", 0}); } while (0)
#define blyck_assert(cond, ...) do { if (blyck_on() && !(cond)) BLYCK_SAY("assert", __VA_ARGS__, {NULL, NULL, "", 0}); } while (0)
#endif
