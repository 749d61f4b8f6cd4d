/* Saves and restores an instance. A state holds no pointer, so it serialises as it is. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

typedef struct {
    uint64_t checksum; /* of all that follows, and set only when serialising */
    char guid[40];
    uint64_t size;
    Progress progress;
    double memory[];
} Saved;

/* Parameters are copied into the tables that list them, so a state holds the cells too. */
static size_t saved_size(const Fmu *fmu) {
    const Model *model = fmu->model;
    return sizeof(Saved) + (model->cell_count ? memory_length(model) : (size_t)model->equations->size) * sizeof(double);
}

/* FNV-1a */
static uint64_t checksum_of(const unsigned char *bytes, size_t size) {
    uint64_t sum = 0xcbf29ce484222325u;
    for (size_t i = sizeof sum; i < size; i++) sum = (sum ^ bytes[i]) * 0x100000001b3u;
    return sum;
}

static bool is_own_state(Fmu *fmu, const Saved *saved) {
    if (!fmu) return false;
    if (saved && saved->size == saved_size(fmu) && !memcmp(saved->guid, fmu->model->guid, strlen(fmu->model->guid)))
        return true;
    return refuse(fmu, "that state was not saved by this FMU.", NULL);
}

static bool place_given(Fmu *fmu, const void *place) {
    return fmu && (place || refuse(fmu, "the place for the result is NULL.", NULL));
}

static Saved *new_state(Fmu *fmu) {
    Saved *saved = calloc(1, saved_size(fmu));
    if (!saved) refuse(fmu, "there is no memory left for a saved state.", NULL);
    return saved;
}

Status state_save(Fmu *fmu, void **state) {
    if (!place_given(fmu, state) || (*state && !is_own_state(fmu, *state))) return STATUS_ERROR;
    Saved *saved = *state ? *state : new_state(fmu);
    if (!saved) return STATUS_ERROR;
    memcpy(saved->guid, fmu->model->guid, strlen(fmu->model->guid));
    saved->size = saved_size(fmu);
    saved->progress = fmu->progress;
    memcpy(saved->memory, fmu->memory, saved_size(fmu) - sizeof(Saved));
    *state = saved;
    return STATUS_OK;
}

Status state_restore(Fmu *fmu, const void *state) {
    const Saved *saved = state;
    if (!is_own_state(fmu, saved)) return STATUS_ERROR;
    fmu->progress = saved->progress;
    memcpy(fmu->memory, saved->memory, saved_size(fmu) - sizeof(Saved));
    return STATUS_OK;
}

Status state_free(Fmu *fmu, void **state) {
    if (state) {
        free(*state);
        *state = NULL;
    }
    return leave(fmu);
}

Status state_size(Fmu *fmu, const void *state, size_t *size) {
    if (is_own_state(fmu, state) && place_given(fmu, size)) *size = saved_size(fmu);
    return leave(fmu);
}

Status state_to_bytes(Fmu *fmu, const void *state, void *bytes, size_t size) {
    if (!is_own_state(fmu, state) || !place_given(fmu, bytes)) return STATUS_ERROR;
    if (size < saved_size(fmu)) {
        double sizes[] = {(double)size, (double)saved_size(fmu)};
        refuse(fmu, "the buffer holds {} bytes, but the state needs {}.", sizes);
        return STATUS_ERROR;
    }
    memcpy(bytes, state, saved_size(fmu));
    uint64_t checksum = checksum_of(bytes, saved_size(fmu));
    memcpy(bytes, &checksum, sizeof checksum);
    return STATUS_OK;
}

Status state_from_bytes(Fmu *fmu, const void *bytes, size_t size, void **state) {
    Saved *saved = place_given(fmu, state) ? new_state(fmu) : NULL;
    if (!saved) return STATUS_ERROR;
    bool complete = bytes && size >= saved_size(fmu);
    if (complete) memcpy(saved, bytes, saved_size(fmu));
    if (is_own_state(fmu, complete && saved->checksum == checksum_of(bytes, saved_size(fmu)) ? saved : NULL))
        *state = saved;
    else
        free(saved);
    return leave(fmu);
}
