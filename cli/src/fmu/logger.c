/* FMI 2's logger takes a printf format, and stable Rust cannot define a variadic function. */
#include <stdarg.h>
#include <stdio.h>

void pacer_fmi3_log(void *environment, int status, const char *category, const char *message);

void pacer_fmi2_log(void *environment, const char *instance, int status, const char *category,
                    const char *format, ...) {
    char message[4096];
    va_list arguments;
    (void)instance;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format ? format : "", arguments);
    va_end(arguments);
    pacer_fmi3_log(environment, status, category, message);
}
