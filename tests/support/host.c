/* A co-simulation host with no Python in it. It reads job.bin and writes result.bin, as c_host.py lays them out.
 * On Windows it links no C runtime of its own, and leaves out threads and timing. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fmi2FunctionTypes.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>
#endif

enum { REAL, INTEGER }; /* any other type is Boolean */

static struct {
    char library[1024], guid[128], resources[1024];
    double step, tolerance;
    int64_t steps, inputs, outputs, threads, repeats, rolls_back, times_steps;
} job;
static struct { uint32_t reference, type; } *variables; /* the inputs, then the outputs */
static double *input_rows;
static struct { double seconds, worst_step, peak_bytes, allocations; } summary;

#define FUNCTIONS(X) \
    X(Instantiate) X(SetupExperiment) X(EnterInitializationMode) X(ExitInitializationMode) X(DoStep) X(Terminate) \
    X(Reset) X(FreeInstance) X(SetReal) X(SetInteger) X(GetReal) X(GetInteger) X(GetBoolean) X(GetFMUstate) \
    X(SetFMUstate) X(FreeFMUstate) X(SerializedFMUstateSize) X(SerializeFMUstate) X(DeSerializeFMUstate)
#define DECLARE(name) static fmi2##name##TYPE *name;
FUNCTIONS(DECLARE)

static void say(const char *text) {
    fputs(text, stderr);
    fputs("\n", stderr);
}

#define REQUIRE(condition) ((condition) ? (void)0 : (say("failed: " #condition), exit(1)))
#define CALL(call) REQUIRE((int)(call) <= fmi2Warning)

#ifdef _WIN32
static void *open_library(void) {
    static wchar_t path[1024];
    MultiByteToWideChar(CP_UTF8, 0, job.library, -1, path, 1024);
    return LoadLibraryW(path);
}
#define dlsym GetProcAddress
static double now(int clock) { return clock; }
#define CLOCK_THREAD_CPUTIME_ID 0
#define CLOCK_MONOTONIC 0
#else
static void *open_library(void) { return dlopen(job.library, RTLD_NOW); }

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double peak_bytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    double kilobytes = 0;
    while (status && fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %lf", &kilobytes);
    if (status) fclose(status);
    return 1024 * kilobytes;
}
#endif

static long allocations;
#ifdef COUNT_ALLOCATIONS
static long *const counter = &allocations;
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
#define COUNTED(call) (__atomic_add_fetch(counter, 1, __ATOMIC_RELAXED), call)
void *malloc(size_t size) { return COUNTED(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return COUNTED(__libc_calloc(count, size)); }
void *realloc(void *block, size_t size) { return COUNTED(__libc_realloc(block, size)); }
#endif

#if FMI == 3
#include "host_fmi3.h"
#endif

static void logger(void *environment, fmi2String name, fmi2Status status, fmi2String category, fmi2String text, ...) {
    if (status > fmi2Warning) say(text);
}

static void set_inputs(fmi2Component fmu, int64_t row) {
    for (int64_t i = 0; i < job.inputs; i++) {
        double value = input_rows[row * job.inputs + i];
        fmi2Integer whole = (fmi2Integer)value;
        if (variables[i].type == REAL)
            CALL(SetReal(fmu, &variables[i].reference, 1, &value));
        else
            CALL(SetInteger(fmu, &variables[i].reference, 1, &whole));
    }
}

static void get_outputs(fmi2Component fmu, double *row) {
    for (int64_t i = 0; i < job.outputs; i++) {
        uint32_t reference = variables[job.inputs + i].reference, type = variables[job.inputs + i].type;
        fmi2Integer whole = 0;
        if (type == REAL) {
            CALL(GetReal(fmu, &reference, 1, row + i));
        } else {
            CALL((type == INTEGER ? (int)GetInteger(fmu, &reference, 1, &whole) : (int)GetBoolean(fmu, &reference, 1, &whole)));
            row[i] = whole;
        }
    }
}

/* Goes through bytes and a reset, and must come back as it was. */
static void roll_back(fmi2Component fmu, double time) {
    fmi2FMUstate state = NULL;
    size_t size;
    CALL(GetFMUstate(fmu, &state));
    CALL(SerializedFMUstateSize(fmu, state, &size));
    fmi2Byte *bytes = calloc(size, 1);
    CALL(SerializeFMUstate(fmu, state, bytes, size));
    CALL(FreeFMUstate(fmu, &state));
    CALL(DoStep(fmu, time, 0.37 * job.step, fmi2False));
    CALL(Reset(fmu));
    CALL(DeSerializeFMUstate(fmu, bytes, size, &state));
    CALL(SetFMUstate(fmu, state));
    CALL(FreeFMUstate(fmu, &state));
    free(bytes);
}

typedef struct {
    double *rows, *step_seconds, seconds, allocations;
} Run;

static void keep_least(double *least, double value) {
    if (!*least || value < *least) *least = value;
}

static void *simulate(void *argument) {
    Run *run = argument;
    const fmi2CallbackFunctions callbacks = {logger, calloc, free, NULL, NULL};
    for (int64_t repeat = 0; repeat < job.repeats; repeat++) {
        fmi2Component fmu = Instantiate("host", fmi2CoSimulation, job.guid, job.resources, &callbacks, 0, 0);
        REQUIRE(fmu);
        CALL(SetupExperiment(fmu, job.tolerance > 0, job.tolerance, 0, fmi2False, 0));
        CALL(EnterInitializationMode(fmu));
        set_inputs(fmu, 0);
        CALL(ExitInitializationMode(fmu));
        long allocated = __atomic_load_n(&allocations, __ATOMIC_RELAXED);
        double began = now(CLOCK_THREAD_CPUTIME_ID);
        for (int64_t row = 0; row < job.steps; row++) {
            if (job.rolls_back && row == job.steps / 2) roll_back(fmu, row * job.step);
            set_inputs(fmu, row);
            double step_began = job.times_steps ? now(CLOCK_MONOTONIC) : 0;
            CALL(DoStep(fmu, row * job.step, job.step, fmi2True));
            if (job.times_steps) keep_least(run->step_seconds + row, now(CLOCK_MONOTONIC) - step_began);
            get_outputs(fmu, run->rows + row * job.outputs);
        }
        keep_least(&run->seconds, now(CLOCK_THREAD_CPUTIME_ID) - began);
        run->allocations += __atomic_load_n(&allocations, __ATOMIC_RELAXED) - allocated;
        CALL(Terminate(fmu));
        FreeInstance(fmu);
    }
    return NULL;
}

static void *read_block(FILE *file, size_t size) {
    void *block = calloc(size + 1, 1);
    REQUIRE(fread(block, 1, size, file) == size);
    return block;
}

static int host(void) {
    FILE *file = fopen("job.bin", "rb");
    REQUIRE(file && fread(&job, sizeof job, 1, file));
    variables = read_block(file, (job.inputs + job.outputs) * sizeof *variables);
    input_rows = read_block(file, job.steps * job.inputs * sizeof(double));
    fclose(file);
    void *library = open_library();
    REQUIRE(library);
#define LOAD(name) REQUIRE(name = (fmi2##name##TYPE *)dlsym(library, "fmi2" #name));
#if FMI == 3
    load_3(library);
#else
    FUNCTIONS(LOAD)
#endif

    static Run runs[2];
    REQUIRE(job.threads <= 2);
    for (int i = 0; i < job.threads; i++) {
        runs[i].rows = calloc(job.steps * job.outputs + 1, sizeof(double));
        runs[i].step_seconds = calloc(job.steps, sizeof(double));
    }
#ifdef _WIN32
    simulate(runs);
#else
    pthread_t second;
    if (job.threads == 2) REQUIRE(!pthread_create(&second, NULL, simulate, runs + 1));
    simulate(runs);
    if (job.threads == 2) pthread_join(second, NULL);
    summary.peak_bytes = peak_bytes();
#endif
    summary.seconds = runs->seconds;
    summary.allocations = runs->allocations;
    for (int64_t row = 0; row < job.steps; row++)
        if (runs->step_seconds[row] > summary.worst_step) summary.worst_step = runs->step_seconds[row];

    REQUIRE(file = fopen("result.bin", "wb"));
    fwrite(&summary, sizeof summary, 1, file);
    for (int i = 0; i < job.threads; i++) fwrite(runs[i].rows, sizeof(double), job.steps * job.outputs, file);
    return fclose(file);
}

#ifdef _WIN32
void mainCRTStartup(void) { exit(host()); }
#else
int main(void) { return host(); }
#endif
