/* The functions of FMI 3.0 that get and set variables. A scalar takes the short way, and anything else a longer one. */
#include "fmi3.h"
#include "variables.h"

typedef enum { AS_FLOAT64, AS_INT32, AS_INT64, AS_BOOLEAN } Storage;

static inline Type type_in(Storage storage) {
    return storage == AS_FLOAT64 ? REAL : storage == AS_BOOLEAN ? BOOLEAN : INTEGER;
}

static inline double loaded(const void *values, size_t place, Storage storage) {
    if (storage == AS_FLOAT64) return ((const fmi3Float64 *)values)[place];
    if (storage == AS_INT32) return ((const fmi3Int32 *)values)[place];
    return storage == AS_INT64 ? (double)((const fmi3Int64 *)values)[place] : ((const fmi3Boolean *)values)[place];
}

static inline void store(void *values, size_t place, Storage storage, double value) {
    if (storage == AS_FLOAT64) ((fmi3Float64 *)values)[place] = value;
    if (storage == AS_INT32) ((fmi3Int32 *)values)[place] = as_integer(value);
    if (storage == AS_INT64) ((fmi3Int64 *)values)[place] = as_integer(value);
    if (storage == AS_BOOLEAN) ((fmi3Boolean *)values)[place] = value != 0;
}

static const Array *array_of(unsigned reference, Type type) {
    for (const Array *array = model_arrays.all; array < model_arrays.all + model_arrays.count; array++)
        if (array->reference == reference && array->type == type) return array;
    return NULL;
}

static bool counts_agree(Fmu *fmu, const fmi3ValueReference references[], size_t count, Type type, size_t given) {
    size_t needed = 0;
    for (size_t i = 0; i < count; i++) {
        const Array *array = array_of(references[i], type);
        needed += array ? (size_t)array->length : 1;
    }
    double counts[] = {(double)needed, (double)given};
    return needed == given || refuse(fmu, "those variables have {} values, but there is room for {}.", counts);
}

static double *table_of(Fmu *fmu, const Array *array) {
    return fmu->memory + memory_length(fmu->model) - fmu->model->cell_count + array->table;
}

/* The time and the event indicators. */
static double further_value(Fmu *fmu, unsigned reference, Type type) {
    const Model *model = fmu->model;
    const Exchange *offered = model->for_exchange ? model->for_exchange->exchange : model->exchange;
    unsigned number = reference - FIRST_INDICATOR_REFERENCE;
    if (type == REAL && reference == TIME_REFERENCE) return fmu->progress.time;
    if (type != REAL || !offered || number >= (unsigned)offered->indicator_count) {
        find_port(fmu, reference, type); /* for its complaint */
        return 0;
    }
    if (!model->exchange) return 1; /* a step leaves no event due */
    model->equations->indicators(fmu->memory);
    return fmu->memory[offered->indicators[number]];
}

static void get_any(Fmu *fmu, Storage storage, const fmi3ValueReference references[], size_t count, void *values,
                    size_t value_count) {
    Type type = type_in(storage);
    if (!counts_agree(fmu, references, count, type, value_count)) return;
    for (size_t i = 0, place = 0; i < count; i++) {
        const Array *array = array_of(references[i], type);
        for (int n = 0; n < (array ? array->length : 1); n++) {
            const Port *port = look_up(fmu, array && array->members ? array->members[n] : references[i], type);
            double value = port    ? read_port(fmu, port)
                           : array ? table_of(fmu, array)[array->offset + n]
                                   : further_value(fmu, references[i], type);
            store(values, place++, storage, value);
        }
    }
}

static void set_cells(Fmu *fmu, const Array *array, const double *given) {
    double *table = table_of(fmu, array), peak = 0;
    bool changes = false;
    for (int n = 0; n < array->length; n++) {
        const char *fault = NULL;
        if (!(array->low <= given[n] && given[n] <= array->high)) fault = " cannot hold {}, which is out of its bounds.";
        if (!array->peak && n && !(given[n] > given[n - 1])) fault = " must rise from point to point, but does not at {}.";
        if (given[n] != table[array->offset + n]) changes = true;
        if (changes && has_begun(fmu)) fault = " is fixed after initialisation, and cannot take {}.";
        if (fault && !refuse_named(fmu, array->name, fault, given[n])) return;
        if (fabs(given[n]) > fabs(peak)) peak = given[n];
    }
    if (!changes) return;
    for (int n = 0; n < array->length; n++) table[array->offset + n] = given[n];
    fmu->progress.prepared = fmu->progress.observed = false;
    if (!array->peak) return;
    /* A factor that the host has put on the table stays. */
    const Port *scale = look_up(fmu, array->peak, REAL);
    write_port(fmu, scale, table[0] ? peak * (fmu->memory[scale->slot] / table[0]) : peak);
    table[0] = peak;
}

static void set_any(Fmu *fmu, Storage storage, const fmi3ValueReference references[], size_t count, const void *values,
                    size_t value_count) {
    Type type = type_in(storage);
    if (!counts_agree(fmu, references, count, type, value_count)) return;
    for (size_t i = 0, place = 0; i < count; i++) {
        const Array *array = array_of(references[i], type);
        if (array && !array->members) {
            set_cells(fmu, array, (const double *)values + place);
            place += (size_t)array->length;
            continue;
        }
        for (int n = 0; n < (array ? array->length : 1); n++) {
            const Port *port = find_port(fmu, array ? array->members[n] : references[i], type);
            if (!port) return;
            write_port(fmu, port, loaded(values, place++, storage));
        }
    }
}

#define ACCESS(get, set, storage, Value)                                                                      \
    fmi3Status get(fmi3Instance c, const fmi3ValueReference references[], size_t count, Value values[],       \
                   size_t value_count) {                                                                      \
        Fmu *fmu = enter(c);                                                                                  \
        if (!arrays_given(fmu, references, count, values) || !is_readable(fmu)) return fmi3Error;             \
        size_t i = 0;                                                                                         \
        for (const Port *port; i < count && count == value_count; i++) {                                      \
            if (!(port = look_up(fmu, references[i], type_in(storage)))) break;                               \
            store(values, i, storage, read_port(fmu, port));                                                  \
        }                                                                                                     \
        if (i < count) get_any(fmu, storage, references + i, count - i, values + i, value_count - i);         \
        STATUS(fmu->status);                                                                                  \
    }                                                                                                         \
    fmi3Status set(fmi3Instance c, const fmi3ValueReference references[], size_t count, const Value values[], \
                   size_t value_count) {                                                                      \
        Fmu *fmu = enter(c);                                                                                  \
        if (!arrays_given(fmu, references, count, values)) return fmi3Error;                                  \
        size_t i = 0;                                                                                         \
        for (const Port *port; i < count && count == value_count; i++) {                                      \
            if (!(port = look_up(fmu, references[i], type_in(storage)))) break;                               \
            write_port(fmu, port, loaded(values, i, storage));                                                \
        }                                                                                                     \
        if (i < count) set_any(fmu, storage, references + i, count - i, values + i, value_count - i);         \
        STATUS(fmu->status);                                                                                  \
    }

ACCESS(fmi3GetFloat64, fmi3SetFloat64, AS_FLOAT64, fmi3Float64)
ACCESS(fmi3GetInt32, fmi3SetInt32, AS_INT32, fmi3Int32)
ACCESS(fmi3GetInt64, fmi3SetInt64, AS_INT64, fmi3Int64) /* for enumerations */
ACCESS(fmi3GetBoolean, fmi3SetBoolean, AS_BOOLEAN, fmi3Boolean)
