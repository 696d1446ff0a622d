/* An FMI 2 and FMI 3 model: y = gain * u + v + offset + slope * time, and the integral of u.
 * The FMI 3 integer and boolean outputs repeat their inputs. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, ERROR = 3 };
enum { U, V, Y, INTEGRAL, INITIAL_U, TIME, GAIN, OFFSET, SLOPE, INITIALIZATION_S, TRACE, PAUSE_S, REAL_COUNT };

typedef struct {
    double reals[REAL_COUNT];
    int64_t signed_value;
    uint64_t unsigned_value;
    bool flag;
} State;

static State model;
static bool are_inputs_settable, has_failed;

static int set_reals(const unsigned *references, const double *values) {
    if (*references <= V && !are_inputs_settable) {
        return ERROR;
    }
    model.reals[*references] = *values;
    return OK;
}

static int get_reals(const unsigned *references, double *values) {
    double *reals = model.reals;
    reals[Y] = reals[GAIN] * reals[U] + reals[V] + reals[OFFSET] + reals[SLOPE] * reals[TIME];
    *values = reals[*references];
    return OK;
}

static int exit_initialization(void) {
    usleep((useconds_t)(model.reals[INITIALIZATION_S] * 1e6));
    model.reals[INITIAL_U] = model.reals[U];
    return OK;
}

static int do_step(double time, double step) {
    double *reals = model.reals;
    if (has_failed || time - reals[TIME] > 1e-9 || reals[TIME] - time > 1e-9) {
        return ERROR;
    }
    if (time > 0 && time < 1.5 * step) {
        usleep((useconds_t)(reals[PAUSE_S] * 1e6));
    }
    if (getenv("STEP_DELAY_US")) {
        usleep(atoi(getenv("STEP_DELAY_US")));
    }
    reals[INTEGRAL] += reals[U] * step;
    reals[TIME] = time + step;
    if (reals[TRACE]) {
        fprintf(stderr, "trace: pid=%d time=%g initial_u=%g integral=%g\n", getpid(), reals[TIME],
                reals[INITIAL_U], reals[INTEGRAL]);
    }
    return OK;
}

static int copy_state(void **state, const void *bytes, size_t size) {
    if (size != sizeof model) {
        has_failed = true;
        return ERROR;
    }
    *state = memcpy(malloc(size), bytes, size);
    return OK;
}

#define COMMON_FUNCTIONS(prefix, state_name, deserialize)                                          \
    int prefix##EnterInitializationMode() { return are_inputs_settable = true, OK; }               \
    int prefix##ExitInitializationMode() { return exit_initialization(); }                         \
    int prefix##Terminate() { return OK; }                                                         \
    void prefix##FreeInstance() {}                                                                 \
    int prefix##Get##state_name(void *c, void **s) { return copy_state(s, &model, sizeof model); } \
    int prefix##Set##state_name(void *c, State *s) { return model = *s, has_failed = false, OK; }  \
    int prefix##Free##state_name(void *c, void **s) { return free(*s), OK; }                       \
    int prefix##Serialized##state_name##Size(void *c, void *s, size_t *size) {                     \
        return *size = sizeof model, OK;                                                           \
    }                                                                                              \
    int prefix##Serialize##state_name(void *c, void *s, char *bytes, size_t size) {                \
        return memcpy(bytes, s, size), OK;                                                         \
    }                                                                                              \
    int prefix##deserialize##state_name(void *c, const char *bytes, size_t size, void **s) {       \
        return copy_state(s, bytes, size);                                                         \
    }

COMMON_FUNCTIONS(fmi2, FMUstate, DeSerialize)
void *fmi2Instantiate() { return &model; }
int fmi2SetupExperiment() { return OK; }
int fmi2SetReal(void *c, const unsigned *r, size_t n, const double *v) { return set_reals(r, v); }
int fmi2GetReal(void *c, const unsigned *r, size_t n, double *v) { return get_reals(r, v); }
int fmi2DoStep(void *c, double time, double step, int flag) { return do_step(time, step); }

COMMON_FUNCTIONS(fmi3, FMUState, Deserialize)
void *fmi3InstantiateCoSimulation() { return are_inputs_settable = true, &model; }
int fmi3SetFloat64(void *c, const unsigned *r, size_t n, const double *v) { return set_reals(r, v); }
int fmi3GetFloat64(void *c, const unsigned *r, size_t n, double *v) { return get_reals(r, v); }
int fmi3DoStep(void *c, double time, double step) { return do_step(time, step); }

#define ACCESSORS(name, type, field)                                                      \
    int fmi3Set##name(void *c, void *r, size_t n, type *v) { return model.field = *v, OK; } \
    int fmi3Get##name(void *c, void *r, size_t n, type *v) { return *v = model.field, OK; }

ACCESSORS(Int64, int64_t, signed_value)
ACCESSORS(UInt64, uint64_t, unsigned_value)
ACCESSORS(Boolean, bool, flag)
