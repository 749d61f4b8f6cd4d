/* Runs an export's Model Exchange binary, which its Modelica model carries as text. All such models have this C89. */
#ifndef DRIVELINE_GLUE_2
#define DRIVELINE_GLUE_2
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ModelicaUtilities.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>
#endif

typedef void (*DfmuFunction)(void);
typedef int (*DfmuAccess)(void *, const unsigned *, size_t, void *);
typedef int (*DfmuArrayCall)(void *, double *, size_t);
enum { DFMU_REAL, DFMU_INTEGER, DFMU_BOOLEAN };

typedef struct {
    void *library, *instance;
    char copy[1024], error[1024];
    int settlings; /* at the time of the last one */
    double settled_at, *indicators;
    size_t indicator_count;
    DfmuAccess set[3], get[3]; /* by type */
    int (*set_time)(void *, double);
    int (*completed)(void *, int, int *, int *);
    DfmuArrayCall set_states, get_states, get_rates, get_indicators;
} Dfmu;

static void dfmu_log(void *environment, const char *name, int status, const char *category, const char *text, ...) {
    Dfmu *fmu = (Dfmu *)environment;
    (void)name, (void)category;
    if (status < 3)
        ModelicaFormatWarning("%s", text);
    else if (!*fmu->error) /* the first is the cause */
        strncpy(fmu->error, text, sizeof fmu->error - 1);
}

static void dfmu_check(Dfmu *fmu, int status) {
    if (status >= 2) ModelicaFormatError("%s", fmu->error);
}

static DfmuFunction dfmu_find(Dfmu *fmu, const char *name) {
#ifdef _WIN32
    return (DfmuFunction)GetProcAddress((HMODULE)fmu->library, name);
#else
    DfmuFunction found;
    void *address = dlsym(fmu->library, name);
    memcpy(&found, &address, sizeof found);
    return found;
#endif
}

static void dfmu_call(Dfmu *fmu, const char *name) {
    dfmu_check(fmu, ((int (*)(void *))dfmu_find(fmu, name))(fmu->instance));
}

/* Base 64 with other signs for the digits. A zero byte is followed by the number of zeros that it stands for. */
static void dfmu_decode(const char *const *lines, FILE *file) {
    static const char signs[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#&(),-:;<+/";
    unsigned long bits = 0;
    int held = 0, after_zero = 0, byte;
    const char *sign;
    for (; *lines; lines++) {
        for (sign = *lines; *sign; sign++) {
            bits = (bits << 6 | (unsigned long)(strchr(signs, *sign) - signs)) & 0xffff;
            if ((held += 6) < 8) continue;
            byte = (int)(bits >> (held -= 8) & 0xff);
            if (after_zero)
                for (after_zero = 0; byte; byte--) fputc(0, file);
            else if (byte)
                fputc(byte, file);
            else
                after_zero = 1;
        }
    }
}

static FILE *dfmu_temporary_file(Dfmu *fmu) {
#ifdef _WIN32
    char folder[MAX_PATH];
    GetTempPathA(MAX_PATH, folder);
    return GetTempFileNameA(folder, "fmu", 0, fmu->copy) ? fopen(fmu->copy, "wb") : NULL;
#else
    const char *folder = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    int attempt, file = -1;
    for (attempt = 0; attempt < 100 && file < 0; attempt++) {
        sprintf(fmu->copy, "%.900s/driveline_%ld_%p_%d", folder, (long)getpid(), (void *)fmu, attempt);
        file = open(fmu->copy, O_CREAT | O_EXCL | O_WRONLY, 0700);
    }
    return file < 0 || close(file) ? NULL : fopen(fmu->copy, "wb");
#endif
}

static void dfmu_load(Dfmu *fmu, const char *const *binary) {
    FILE *copy = dfmu_temporary_file(fmu);
    if (copy) dfmu_decode(binary, copy);
    if (!copy || fclose(copy)) ModelicaFormatError("Cannot write the temporary file %s.", fmu->copy);
#ifdef _WIN32
    fmu->library = LoadLibraryA(fmu->copy);
#else
    fmu->library = dlopen(fmu->copy, RTLD_NOW | RTLD_LOCAL);
    remove(fmu->copy);
#endif
    if (!fmu->library) ModelicaFormatError("Cannot load %s. Is code in that folder allowed to run?", fmu->copy);
    fmu->set[DFMU_REAL] = (DfmuAccess)dfmu_find(fmu, "fmi2SetReal");
    fmu->get[DFMU_REAL] = (DfmuAccess)dfmu_find(fmu, "fmi2GetReal");
    fmu->set[DFMU_INTEGER] = (DfmuAccess)dfmu_find(fmu, "fmi2SetInteger");
    fmu->get[DFMU_INTEGER] = (DfmuAccess)dfmu_find(fmu, "fmi2GetInteger");
    fmu->set[DFMU_BOOLEAN] = (DfmuAccess)dfmu_find(fmu, "fmi2SetBoolean");
    fmu->get[DFMU_BOOLEAN] = (DfmuAccess)dfmu_find(fmu, "fmi2GetBoolean");
    fmu->completed = (int (*)(void *, int, int *, int *))dfmu_find(fmu, "fmi2CompletedIntegratorStep");
    fmu->set_time = (int (*)(void *, double))dfmu_find(fmu, "fmi2SetTime");
    fmu->set_states = (DfmuArrayCall)dfmu_find(fmu, "fmi2SetContinuousStates");
    fmu->get_states = (DfmuArrayCall)dfmu_find(fmu, "fmi2GetContinuousStates");
    fmu->get_rates = (DfmuArrayCall)dfmu_find(fmu, "fmi2GetDerivatives");
    fmu->get_indicators = (DfmuArrayCall)dfmu_find(fmu, "fmi2GetEventIndicators");
}

/* Sets one variable to `value`, or gets it, as the function of `calls` for its type does. */
static double dfmu_move(Dfmu *fmu, const DfmuAccess *calls, int reference, int type, double value) {
    unsigned number = (unsigned)reference;
    int whole = type == DFMU_REAL ? 0 : (int)value;
    dfmu_check(fmu, calls[type](fmu->instance, &number, 1, type == DFMU_REAL ? (void *)&value : (void *)&whole));
    return type == DFMU_REAL ? value : whole;
}

/* A reference of -1 is none, since Modelica tools dislike empty arrays. Without `types`, all are Real. */
static void dfmu_set(Dfmu *fmu, const int *references, const int *types, const double *values, size_t count) {
    size_t i;
    for (i = 0; i < count; i++)
        if (references[i] >= 0) dfmu_move(fmu, fmu->set, references[i], types ? types[i] : DFMU_REAL, values[i]);
}

/* Gives the time of the next time event. */
static double dfmu_handle_event(Dfmu *fmu) {
    struct {
        int again, terminate, nominals_changed, states_changed, has_next_time;
        double next_time;
    } event;
    dfmu_check(fmu, ((int (*)(void *, void *))dfmu_find(fmu, "fmi2NewDiscreteStates"))(fmu->instance, &event));
    dfmu_call(fmu, "fmi2EnterContinuousTimeMode");
    return event.has_next_time ? event.next_time : 1e300;
}

#define DFMU_VALUES const int *references, const int *types, const double *values, size_t count

static double dfmu_initialise(Dfmu *fmu, double time, DFMU_VALUES) {
    typedef int (*SetUp)(void *, int, double, double, int, double);
    *fmu->error = 0;
    dfmu_call(fmu, "fmi2Reset");
    dfmu_check(fmu, ((SetUp)dfmu_find(fmu, "fmi2SetupExperiment"))(fmu->instance, 0, 0, time, 0, 0));
    dfmu_set(fmu, references, types, values, count);
    dfmu_call(fmu, "fmi2EnterInitializationMode");
    dfmu_call(fmu, "fmi2ExitInitializationMode");
    return dfmu_handle_event(fmu);
}

/* The instance is ready for any call: it has started with these parameters, and its own inputs. */
static void *dfmu_new(const char *const *binary, const char *name, const char *guid, size_t indicators, DFMU_VALUES) {
    typedef void *(*Instantiate)(const char *, int, const char *, const char *, const void *, int, int);
    struct {
        DfmuFunction logger, allocate, release, step_finished;
        void *environment;
    } callbacks = {(DfmuFunction)dfmu_log, NULL, NULL, NULL, NULL};
    Dfmu *fmu;
    if (!*binary) ModelicaFormatError("%s was exported for other platforms. Export it again without --platform.", name);
    callbacks.environment = fmu = (Dfmu *)calloc(1, sizeof *fmu);
    if (fmu) fmu->indicators = (double *)calloc(indicators, sizeof(double));
    if (!fmu || !fmu->indicators) ModelicaFormatError("There is no memory left for %s.", name);
    fmu->indicator_count = indicators;
    dfmu_load(fmu, binary);
    fmu->instance = ((Instantiate)dfmu_find(fmu, "fmi2Instantiate"))(name, 0, guid, "", &callbacks, 0, 0);
    if (!fmu->instance) ModelicaFormatError("%s could not be made. %s", name, fmu->error);
    dfmu_initialise(fmu, 0, references, types, values, count);
    return fmu;
}

static void dfmu_free(void *object) {
    Dfmu *fmu = (Dfmu *)object;
    if (!fmu) return; /* as after a constructor that failed */
    ((void (*)(void *))dfmu_find(fmu, "fmi2FreeInstance"))(fmu->instance);
#ifdef _WIN32
    FreeLibrary((HMODULE)fmu->library);
    remove(fmu->copy);
#else
    dlclose(fmu->library);
#endif
    free(fmu->indicators);
    free(fmu);
}

static double dfmu_guess(void *object, int reference) {
    return dfmu_move((Dfmu *)object, ((Dfmu *)object)->get, reference, DFMU_REAL, 0);
}

/* Starts anew, now that the inputs are known. `result` gets the states, and then the time of the next time event. */
static void dfmu_start(void *object, double time, DFMU_VALUES, double *result, size_t size) {
    Dfmu *fmu = (Dfmu *)object;
    result[size - 1] = dfmu_initialise(fmu, time, references, types, values, count);
    dfmu_check(fmu, fmu->get_states(fmu->instance, result, size - 1));
}

#define DFMU_POINT \
    void *object, double time, const double *states, size_t state_count, const int *references, const double *values, \
        size_t count
#define DFMU_THERE object, time, states, state_count, references, values, count

static Dfmu *dfmu_go(DFMU_POINT) {
    Dfmu *fmu = (Dfmu *)object;
    dfmu_check(fmu, fmu->set_time(fmu->instance, time));
    dfmu_check(fmu, fmu->set_states(fmu->instance, (double *)states, state_count));
    dfmu_set(fmu, references, NULL, values, count);
    return fmu;
}

static void dfmu_rates(DFMU_POINT, double *rates) {
    Dfmu *fmu = dfmu_go(DFMU_THERE);
    dfmu_check(fmu, fmu->get_rates(fmu->instance, rates, state_count));
}

static double dfmu_read(DFMU_POINT, int reference, int type) {
    Dfmu *fmu = dfmu_go(DFMU_THERE);
    return dfmu_move(fmu, fmu->get, reference, type, 0);
}

/* By a central difference over a moment, along the given rates. The modes stay as they are meanwhile. */
static double dfmu_read_rate(DFMU_POINT, int reference, int type, double time_rate, const double *state_rates,
                             const double *value_rates) {
    const double moment = 1e-7;
    double *moved, change = 0;
    size_t i;
    int side;
    if (type != DFMU_REAL) return 0;
    moved = (double *)malloc((state_count + count) * sizeof *moved);
    if (!moved) ModelicaFormatError("There is no memory left for %s.", "a derivative");
    for (side = -1; side <= 1; side += 2) {
        for (i = 0; i < state_count; i++) moved[i] = states[i] + side * moment * state_rates[i];
        for (i = 0; i < count; i++) moved[state_count + i] = values[i] + side * moment * value_rates[i];
        change += side * dfmu_read(object, time + side * moment * time_rate, moved, state_count, references,
                                   moved + state_count, count, reference, type);
    }
    free(moved);
    return change / (2 * moment);
}

/* Negative when an event is due. All of the FMU's indicators are positive for as long as its modes hold. */
static double dfmu_margin(DFMU_POINT) {
    Dfmu *fmu = dfmu_go(DFMU_THERE);
    double least = 1;
    int wanted, terminate;
    size_t i;
    if (time == fmu->settled_at && fmu->settlings >= 4) return 1; /* modes that go round in a circle */
    dfmu_check(fmu, fmu->get_indicators(fmu->instance, fmu->indicators, fmu->indicator_count));
    for (i = 0; i < fmu->indicator_count; i++)
        if (fmu->indicators[i] < least) least = fmu->indicators[i];
    dfmu_check(fmu, fmu->completed(fmu->instance, 0, &wanted, &terminate));
    return wanted && least >= 0 ? -1 : least;
}

static void dfmu_settle(DFMU_POINT, double *result) {
    Dfmu *fmu = dfmu_go(DFMU_THERE);
    fmu->settlings = time == fmu->settled_at ? fmu->settlings + 1 : 1;
    fmu->settled_at = time;
    dfmu_call(fmu, "fmi2EnterEventMode");
    result[state_count] = dfmu_handle_event(fmu);
    dfmu_check(fmu, fmu->get_states(fmu->instance, result, state_count));
}

#endif
