/* Runs an exported FMU's Model Exchange for its Modelica model. Every such model carries this same text. */
#ifndef DRIVELINE_GLUE_1
#define DRIVELINE_GLUE_1
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ModelicaUtilities.h"

#ifdef _WIN32
#include <windows.h>
#define DRIVELINE_BINARY "binaries/win64/"
#define dlsym(library, name) (void *)GetProcAddress(library, name)
#else
#include <dlfcn.h>
#include <unistd.h>
#if defined(__APPLE__)
#define DRIVELINE_BINARY "binaries/darwin64/"
#elif defined(__aarch64__)
#define DRIVELINE_BINARY "binaries/aarch64-linux/"
#else
#define DRIVELINE_BINARY "binaries/linux64/"
#endif
#endif

typedef struct {
    void *library, *instance;
    char copy[1024], error[1024];
    int settlings; /* at the time of the last one */
    double settled_at, *indicators;
    size_t indicator_count;
    int (*set_time)(void *, double);
    int (*set_states)(void *, const double *, size_t);
    int (*set_real)(void *, const unsigned *, size_t, const double *);
    int (*get_real)(void *, const unsigned *, size_t, double *);
    int (*get_states)(void *, double *, size_t);
    int (*get_rates)(void *, double *, size_t);
    int (*get_indicators)(void *, double *, size_t);
    int (*completed)(void *, int, int *, int *);
} DrivelineFmu;

typedef struct {
    int again, terminate, nominals_changed, states_changed, has_next_time;
    double next_time;
} DrivelineEvent;

static void driveline_log(void *environment, const char *name, int status, const char *category, const char *text, ...) {
    DrivelineFmu *fmu = (DrivelineFmu *)environment;
    if (status < 3)
        ModelicaFormatWarning("%s", text);
    else if (!*fmu->error) /* the first is the cause */
        strncpy(fmu->error, text, sizeof fmu->error - 1);
}

static void driveline_check(DrivelineFmu *fmu, int status) {
    if (status >= 2) ModelicaFormatError("%s", fmu->error);
}

static int driveline_call(DrivelineFmu *fmu, const char *name) {
    return ((int (*)(void *))dlsym(fmu->library, name))(fmu->instance);
}

static long driveline_number(const unsigned char *bytes, int count) {
    return count ? bytes[0] + 256 * driveline_number(bytes + 1, count - 1) : 0;
}

/* The export stores its binaries unpacked, so this only has to walk the archive's entries. */
static void driveline_copy_binary(const char *path, FILE *copy) {
    FILE *archive = fopen(path, "rb");
    unsigned char header[30];
    char name[512];
    if (!archive) ModelicaFormatError("Cannot open %s. Keep it beside its Modelica model, or set fmuFile.", path);
    while (fread(header, 30, 1, archive) && header[2] == 3) {
        long size = driveline_number(header + 18, 4), length = driveline_number(header + 26, 2);
        if (length >= (long)sizeof name || !fread(name, length, 1, archive)) break;
        name[length] = 0;
        fseek(archive, driveline_number(header + 28, 2), SEEK_CUR);
        if (!header[8] && size && !strncmp(name, DRIVELINE_BINARY, strlen(DRIVELINE_BINARY))) {
            while (size--) fputc(fgetc(archive), copy);
            fclose(archive);
            return;
        }
        fseek(archive, size, SEEK_CUR);
    }
    fclose(archive);
    ModelicaFormatError("%s has nothing in %s, or was packed anew. Export it again.", path, DRIVELINE_BINARY);
}

static void driveline_load(DrivelineFmu *fmu, const char *path) {
    FILE *copy;
#ifdef _WIN32
    char folder[MAX_PATH];
    GetTempPathA(MAX_PATH, folder);
    copy = GetTempFileNameA(folder, "fmu", 0, fmu->copy) ? fopen(fmu->copy, "wb") : NULL;
#else
    snprintf(fmu->copy, sizeof fmu->copy, "%s/driveline_XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    copy = fdopen(mkstemp(fmu->copy), "wb");
#endif
    if (!copy) ModelicaFormatError("Cannot write the temporary file %s.", fmu->copy);
    driveline_copy_binary(path, copy);
    fclose(copy);
#ifdef _WIN32
    fmu->library = LoadLibraryA(fmu->copy);
#else
    fmu->library = dlopen(fmu->copy, RTLD_NOW | RTLD_LOCAL);
    remove(fmu->copy);
#endif
    if (!fmu->library) ModelicaFormatError("Cannot load the binary of %s from %s.", path, fmu->copy);
    *(void **)&fmu->set_time = dlsym(fmu->library, "fmi2SetTime");
    *(void **)&fmu->set_states = dlsym(fmu->library, "fmi2SetContinuousStates");
    *(void **)&fmu->set_real = dlsym(fmu->library, "fmi2SetReal");
    *(void **)&fmu->get_real = dlsym(fmu->library, "fmi2GetReal");
    *(void **)&fmu->get_states = dlsym(fmu->library, "fmi2GetContinuousStates");
    *(void **)&fmu->get_rates = dlsym(fmu->library, "fmi2GetDerivatives");
    *(void **)&fmu->get_indicators = dlsym(fmu->library, "fmi2GetEventIndicators");
    *(void **)&fmu->completed = dlsym(fmu->library, "fmi2CompletedIntegratorStep");
}

static void *driveline_new(const char *path, const char *name, const char *guid, int indicator_count) {
    typedef void *Instantiate(const char *, int, const char *, const char *, const void *, int, int);
    DrivelineFmu *fmu = (DrivelineFmu *)calloc(1, sizeof *fmu);
    const void *callbacks[] = {(void *)driveline_log, NULL, NULL, NULL, fmu};
    driveline_load(fmu, path);
    fmu->indicator_count = indicator_count;
    fmu->indicators = (double *)calloc(indicator_count, sizeof(double));
    fmu->instance = ((Instantiate *)dlsym(fmu->library, "fmi2Instantiate"))(name, 0, guid, "", callbacks, 0, 0);
    if (!fmu->instance) ModelicaFormatError("%s and its Modelica model come from different exports.", path);
    return fmu;
}

static void driveline_free(void *object) {
    DrivelineFmu *fmu = (DrivelineFmu *)object;
    ((void (*)(void *))dlsym(fmu->library, "fmi2FreeInstance"))(fmu->instance);
#ifdef _WIN32
    FreeLibrary((HMODULE)fmu->library);
    remove(fmu->copy);
#else
    dlclose(fmu->library);
#endif
    free(fmu->indicators);
    free(fmu);
}

/* A variable comes as 4 times its value reference, plus 0 for a Real, 1 for an Integer or 2 for a Boolean. */
static void driveline_set(DrivelineFmu *fmu, const double *variables, const double *values, size_t count) {
    typedef int SetWhole(void *, const unsigned *, size_t, const int *);
    size_t i;
    for (i = 0; i < count; i++) {
        unsigned reference = (unsigned)(variables[i] / 4), type = (unsigned)(variables[i] - 4.0 * reference);
        int whole = type ? (int)values[i] : 0;
        const char *setter = type == 1 ? "fmi2SetInteger" : "fmi2SetBoolean";
        if (variables[i] < 0) continue; /* Modelica tools dislike empty arrays */
        driveline_check(fmu, type ? ((SetWhole *)dlsym(fmu->library, setter))(fmu->instance, &reference, 1, &whole)
                                  : fmu->set_real(fmu->instance, &reference, 1, values + i));
    }
}

static double driveline_discrete_states(DrivelineFmu *fmu, double *states, size_t count) {
    DrivelineEvent event;
    driveline_check(fmu, ((int (*)(void *, void *))dlsym(fmu->library, "fmi2NewDiscreteStates"))(fmu->instance, &event));
    driveline_check(fmu, driveline_call(fmu, "fmi2EnterContinuousTimeMode"));
    driveline_check(fmu, fmu->get_states(fmu->instance, states, count));
    return event.has_next_time ? event.next_time : 1e300;
}

/* `result` gets the states, and then the time of the next time event. */
static void driveline_start(void *object, double time, const double *variables, const double *values, size_t count,
                            double *result, size_t size) {
    typedef int SetUp(void *, int, double, double, int, double);
    DrivelineFmu *fmu = (DrivelineFmu *)object;
    *fmu->error = 0;
    driveline_check(fmu, driveline_call(fmu, "fmi2Reset"));
    driveline_check(fmu, ((SetUp *)dlsym(fmu->library, "fmi2SetupExperiment"))(fmu->instance, 0, 0, time, 0, 0));
    driveline_set(fmu, variables, values, count);
    driveline_check(fmu, driveline_call(fmu, "fmi2EnterInitializationMode"));
    driveline_check(fmu, driveline_call(fmu, "fmi2ExitInitializationMode"));
    result[size - 1] = driveline_discrete_states(fmu, result, size - 1);
}

#define DRIVELINE_POINT \
    void *object, double time, const double *states, size_t state_count, const double *variables, \
        const double *values, size_t count
#define DRIVELINE_GO_THERE driveline_go(object, time, states, state_count, variables, values, count)

static DrivelineFmu *driveline_go(DRIVELINE_POINT) {
    DrivelineFmu *fmu = (DrivelineFmu *)object;
    driveline_check(fmu, fmu->set_time(fmu->instance, time));
    driveline_check(fmu, fmu->set_states(fmu->instance, states, state_count));
    driveline_set(fmu, variables, values, count);
    return fmu;
}

static void driveline_rates(DRIVELINE_POINT, double *rates) {
    DrivelineFmu *fmu = DRIVELINE_GO_THERE;
    driveline_check(fmu, fmu->get_rates(fmu->instance, rates, state_count));
}

static double driveline_read(DRIVELINE_POINT, double variable) {
    typedef int GetWhole(void *, const unsigned *, size_t, int *);
    DrivelineFmu *fmu = DRIVELINE_GO_THERE;
    unsigned reference = (unsigned)(variable / 4), type = (unsigned)(variable - 4.0 * reference);
    const char *getter = type == 1 ? "fmi2GetInteger" : "fmi2GetBoolean";
    double value = 0;
    int whole = 0;
    driveline_check(fmu, type ? ((GetWhole *)dlsym(fmu->library, getter))(fmu->instance, &reference, 1, &whole)
                              : fmu->get_real(fmu->instance, &reference, 1, &value));
    return type ? whole : value;
}

/* Negative when an event is due. All of the FMU's indicators are positive for as long as its modes hold. */
static double driveline_margin(DRIVELINE_POINT) {
    DrivelineFmu *fmu = DRIVELINE_GO_THERE;
    double least = 1;
    int wanted, terminate;
    size_t i;
    if (time == fmu->settled_at && fmu->settlings >= 4) return 1; /* modes that go round in a circle */
    driveline_check(fmu, fmu->get_indicators(fmu->instance, fmu->indicators, fmu->indicator_count));
    for (i = 0; i < fmu->indicator_count; i++)
        if (fmu->indicators[i] < least) least = fmu->indicators[i];
    driveline_check(fmu, fmu->completed(fmu->instance, 0, &wanted, &terminate));
    return wanted && least >= 0 ? -1 : least;
}

static void driveline_settle(DRIVELINE_POINT, double *result) {
    DrivelineFmu *fmu = DRIVELINE_GO_THERE;
    fmu->settlings = time == fmu->settled_at ? fmu->settlings + 1 : 1;
    fmu->settled_at = time;
    driveline_check(fmu, driveline_call(fmu, "fmi2EnterEventMode"));
    result[state_count] = driveline_discrete_states(fmu, result, state_count);
}

#ifdef _WIN32
#undef dlsym
#endif
#endif
