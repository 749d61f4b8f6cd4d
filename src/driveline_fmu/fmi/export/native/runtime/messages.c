/* Errors and warnings, worded as the Python form words them. They reach the logger even when logging is off. */
#include <stdio.h>

#include "runtime.h"

static const char *const MODE_NAMES[] = {"instantiated", "initialising", "stepping", "terminated"};

typedef struct {
    char text[LONGEST_MESSAGE];
    size_t length;
} Line;

/* What does not fit is cut off. */
static void append_character(Line *line, char character) {
    if (line->length + 1 < sizeof line->text) line->text[line->length++] = character;
}

static void append(Line *line, const char *text) {
    while (*text) append_character(line, *text++);
}

static void append_number(Line *line, double value, int digits) {
    char spelt[32];
    snprintf(spelt, sizeof spelt, "%.*g", digits, value);
    append(line, value == value ? spelt : "nan");
}

static void tell(Fmu *fmu, Status status, const char *name, const char *text, const double *values) {
    if (status > fmu->status) fmu->status = status;
    if (status == STATUS_ERROR) fmu->progress.failed = true;
    Line line = {"", 0};
    append(&line, fmu->name);
    append(&line, " at t = ");
    append_number(&line, fmu->progress.time, 9);
    append(&line, " s: ");
    append(&line, name);
    for (; *text; text++) {
        if (text[0] == '{' && text[1] == '}' && values) {
            append_number(&line, *values++, 6);
            text++;
        } else {
            append_character(&line, *text);
        }
    }
    const char *category = status == STATUS_ERROR ? "logStatusError" : "logStatusWarning";
    if (fmu->host.logger) fmu->host.tell(fmu, status, category, line.text);
}

void warn(Fmu *fmu, const char *text, const double *values) {
    tell(fmu, STATUS_WARNING, "", text, values);
}

bool refuse(Fmu *fmu, const char *text, const double *values) {
    tell(fmu, STATUS_ERROR, "", text, values);
    return false;
}

bool refuse_named(Fmu *fmu, const char *name, const char *text, double value) {
    tell(fmu, STATUS_ERROR, name, text, &value);
    return false;
}

bool expect_mode(Fmu *fmu, Mode mode) {
    if (fmu->progress.mode == mode) return true;
    char text[160];
    snprintf(text, sizeof text, "%s is out of order: the FMU is %s, and must be %s.", fmu->call,
             MODE_NAMES[fmu->progress.mode], MODE_NAMES[mode]);
    return refuse(fmu, text, NULL);
}

Status not_offered(Fmu *fmu) {
    if (fmu) refuse_named(fmu, fmu->call, " is not offered by this FMU.", 0);
    return STATUS_ERROR;
}
