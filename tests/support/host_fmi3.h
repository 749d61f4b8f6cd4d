/* Gives host.c the calls that it makes, in FMI 2's form, from an FMI 3 binary. */
#include "fmi3FunctionTypes.h"

#define FUNCTIONS_3(X) \
    X(InstantiateCoSimulation) X(EnterInitializationMode) X(DoStep) X(SetFloat64) X(GetFloat64) X(SetInt32) X(GetInt32) \
    X(GetBoolean)
#define DECLARE_3(name) static fmi3##name##TYPE *name##3;
FUNCTIONS_3(DECLARE_3)

static void log_3(void *environment, fmi3Status status, fmi3String category, fmi3String text) {
    if (status > fmi3Warning) say(text);
}

static void *instantiate_3(void) { return InstantiateCoSimulation3("host", job.guid, NULL, 0, 0, 0, 0, NULL, 0, NULL, log_3, NULL); }

static fmi3Boolean flags_3[3];
static fmi3Float64 reached_3;

static fmi2Status get_boolean_3(fmi2Component fmu, const fmi2ValueReference *reference, size_t count, int *whole) {
    fmi3Boolean truth;
    fmi3Status status = GetBoolean3(fmu, reference, 1, &truth, 1);
    *whole = truth;
    return (fmi2Status)status;
}

#define Instantiate(...) instantiate_3()
#define SetupExperiment(...) 0
#define EnterInitializationMode(fmu) EnterInitializationMode3(fmu, job.tolerance > 0, job.tolerance, 0, 0, 0)
#define DoStep(...) DoStep3(__VA_ARGS__, flags_3, flags_3 + 1, flags_3 + 2, &reached_3)
#define SetReal(...) SetFloat643(__VA_ARGS__, 1)
#define GetReal(...) GetFloat643(__VA_ARGS__, 1)
#define SetInteger(...) SetInt323(__VA_ARGS__, 1)
#define GetInteger(...) GetInt323(__VA_ARGS__, 1)
#define GetBoolean(...) get_boolean_3(__VA_ARGS__)

static void load_3(void *library) {
#define LOAD_3(name) REQUIRE(name##3 = (fmi3##name##TYPE *)dlsym(library, "fmi3" #name));
#define ALIKE(name, later) REQUIRE(name = (fmi2##name##TYPE *)dlsym(library, "fmi3" #later));
    FUNCTIONS_3(LOAD_3)
    ALIKE(ExitInitializationMode, ExitInitializationMode) ALIKE(Terminate, Terminate) ALIKE(Reset, Reset)
    ALIKE(FreeInstance, FreeInstance) ALIKE(GetFMUstate, GetFMUState) ALIKE(SetFMUstate, SetFMUState)
    ALIKE(FreeFMUstate, FreeFMUState) ALIKE(SerializedFMUstateSize, SerializedFMUStateSize)
    ALIKE(SerializeFMUstate, SerializeFMUState) ALIKE(DeSerializeFMUstate, DeserializeFMUState)
}
