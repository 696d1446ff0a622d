// Times the C API in separate processes, with the scenarios and the JSON keys of `pacer bench`.
// It fails on a lost or reordered update, and on an early grant.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_setaffinity
#include <pacer.h>

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_FEDERATES = 200, TIME_LIMIT_S = 120 };

typedef struct {
    char const* scenario;
    char const* fom;
    char federation[32];
    long federates;
    long count;
    size_t bytes;
    double wait_s;
} Options;

typedef struct {
    Options options;
    long index;
    PacerRti rti;
    PacerObjectInstanceHandle probe;
    PacerAttributeValue value;
    char* payload;
    long discovered, reflected, grants, enabled, announced, synchronized;
    /// The last number from each sender.
    int64_t last[MAX_FEDERATES + 1];
} Federate;

static PacerBytes const no_tag;
static PacerTime const no_time;

static void require(bool holds, char const* what) {
    if (!holds) {
        fprintf(stderr, "bench: %s\n", what);
        _exit(1);
    }
}

static void check(PacerStatus status) {
    if (status != PACER_OK) {
        require(false, pacer_last_error());
    }
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void handle(void* context, PacerCallback const* callback) {
    Federate* self = context;
    switch (callback->kind) {
    case PACER_REFLECT_ATTRIBUTE_VALUES: {
        PacerBytes const value = callback->values.items[0].bytes;
        require(value.size == self->options.bytes, "an update changed size");
        int64_t number;
        memcpy(&number, value.data, sizeof number);
        require(callback->federate.id <= MAX_FEDERATES &&
                    number == ++self->last[callback->federate.id],
                "an update was lost, repeated or reordered");
        self->reflected++;
        break;
    }
    case PACER_TIME_ADVANCE_GRANT:
        self->grants++;
        break;
    case PACER_DISCOVER_OBJECT_INSTANCE:
        self->discovered++;
        break;
    case PACER_TIME_REGULATION_ENABLED:
    case PACER_TIME_CONSTRAINED_ENABLED:
        self->enabled++;
        break;
    case PACER_ANNOUNCE_SYNCHRONIZATION_POINT:
        self->announced++;
        break;
    case PACER_FEDERATION_SYNCHRONIZED:
        self->synchronized++;
        break;
    default:
        break;
    }
}

static void await(Federate* self, long const* counter, long count) {
    while (*counter < count) {
        check(pacer_evoke_callback(self->rti, self->options.wait_s, NULL));
    }
}

static void synchronize(Federate* self, char const* label, long number) {
    if (self->index == 0) {
        check(pacer_register_federation_synchronization_point(self->rti, label, no_tag,
                                                              (PacerFederates){0}));
    }
    await(self, &self->announced, number);
    check(pacer_synchronization_point_achieved(self->rti, label, true));
    await(self, &self->synchronized, number);
}

static void update(Federate* self, int64_t number, PacerOptionalTime time) {
    memcpy(self->payload, &number, sizeof number);
    PacerAttributeValues const values = {&self->value, 1};
    check(pacer_update_attribute_values(self->rti, self->probe, values, no_tag, time, NULL));
}

static void join(Federate* self) {
    Options const* options = &self->options;
    check(pacer_connect(PACER_EVOKED, handle, self, &self->rti));
    PacerRti const rti = self->rti;
    PacerStatus const created = pacer_create_federation_execution(
        rti, options->federation, (PacerTexts){&options->fom, 1}, NULL, "HLAfloat64Time");
    check(created == PACER_FEDERATION_EXECUTION_ALREADY_EXISTS ? PACER_OK : created);
    PacerFederateHandle federate;
    check(pacer_join_federation_execution(rti, NULL, "bench", options->federation, (PacerTexts){0},
                                          &federate));
    if (strcmp(options->scenario, "lockstep") == 0) {
        check(pacer_enable_time_regulation(rti, pacer_float64(1)));
        await(self, &self->enabled, 1);
        check(pacer_enable_time_constrained(rti));
        await(self, &self->enabled, 2);
    }
    PacerObjectClassHandle probe;
    check(pacer_get_object_class_handle(rti, "Probe", &probe));
    check(pacer_get_attribute_handle(rti, probe, "Payload", &self->value.handle));
    PacerAttributes const attributes = {&self->value.handle, 1};
    check(pacer_publish_object_class_attributes(rti, probe, attributes));
    check(pacer_subscribe_object_class_attributes(rti, probe, attributes));
    check(pacer_register_object_instance(rti, probe, &self->probe));
    await(self, &self->discovered, options->federates - 1);
}

static int compare(void const* left, void const* right) {
    int64_t const first = *(int64_t const*)left, second = *(int64_t const*)right;
    return (first > second) - (first < second);
}

static void pingpong(Federate* self) {
    long const count = self->options.count, warm_up = count / 10;
    int64_t* trips = calloc(count, sizeof *trips);
    require(trips != NULL, "out of memory");
    for (long number = 1; number <= warm_up + count; number++) {
        int64_t const start = now_ns();
        if (self->index == 0) {
            update(self, number, no_time);
        }
        await(self, &self->reflected, number);
        if (self->index != 0) {
            update(self, number, no_time);
        }
        if (number > warm_up) {
            trips[number - warm_up - 1] = now_ns() - start;
        }
    }
    if (self->index == 0) {
        qsort(trips, count, sizeof *trips, compare);
        long const last = count - 1;
        printf("{\"one_way_p50_ns\":%ld,\"one_way_p99_ns\":%ld,\"one_way_p999_ns\":%ld}\n",
               trips[last / 2] / 2, trips[last * 99 / 100] / 2, trips[last * 999 / 1000] / 2);
    }
    free(trips);
}

static void print_rate(Federate const* self, char const* key, int64_t start) {
    if (self->index == 0) {
        printf("{\"%s\":%.0f}\n", key,
               (double)self->options.count * 1e9 / (double)(now_ns() - start));
    }
}

static void throughput(Federate* self) {
    int64_t const start = now_ns();
    if (self->index == 0) {
        for (long number = 1; number <= self->options.count; number++) {
            update(self, number, no_time);
        }
        await(self, &self->reflected, 1);
    } else {
        await(self, &self->reflected, self->options.count);
        update(self, 1, no_time);
    }
    print_rate(self, "updates_per_s", start);
}

static void lockstep(Federate* self) {
    int64_t const start = now_ns();
    for (long number = 1; number <= self->options.count; number++) {
        PacerTime const time = pacer_float64((double)number);
        update(self, number, time);
        check(pacer_time_advance_request(self->rti, time));
        await(self, &self->grants, number);
        require(self->reflected == number * (self->options.federates - 1),
                "a grant came before its step's data");
    }
    print_rate(self, "steps_per_s", start);
}

/// As in `pacer bench`, each federate gets a CPU of its own if there are enough.
static void pin(long index, long federates) {
    cpu_set_t cpus;
    require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "cannot list the CPUs");
    if (federates > CPU_COUNT(&cpus)) {
        return;
    }
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &cpus) && index-- != 0) {
            CPU_CLR(cpu, &cpus);
        }
    }
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "cannot take a CPU");
}

static void run(Options const* options, long index, void (*scenario)(Federate*)) {
    alarm(TIME_LIMIT_S);
    pin(index, options->federates);
    Federate self = {.options = *options, .index = index, .payload = calloc(options->bytes, 1)};
    require(self.payload != NULL, "out of memory");
    self.value.bytes = (PacerBytes){self.payload, options->bytes};
    join(&self);
    synchronize(&self, "start", 1);
    scenario(&self);
    synchronize(&self, "stop", 2);
    check(pacer_resign_federation_execution(self.rti, PACER_DELETE_OBJECTS));
    // Only the last to leave succeeds.
    pacer_destroy_federation_execution(self.rti, options->federation);
    check(pacer_disconnect(self.rti));
    free(self.payload);
}

int main(int argc, char** argv) {
    char const* name = argc == 7 ? argv[1] : "";
    void (*const scenario)(Federate*) = strcmp(name, "pingpong") == 0     ? pingpong
                                        : strcmp(name, "throughput") == 0 ? throughput
                                        : strcmp(name, "lockstep") == 0   ? lockstep
                                                                          : NULL;
    if (scenario == NULL) {
        fputs("usage: bench_c pingpong|throughput|lockstep FOM FEDERATES COUNT BYTES poll|block\n",
              stderr);
        return 2;
    }
    long const bytes = atol(argv[5]);
    Options options = {.scenario = name,
                       .fom = argv[2],
                       .federates = atol(argv[3]),
                       .count = atol(argv[4]),
                       .bytes = bytes < 8 ? 8 : bytes,
                       .wait_s = strcmp(argv[6], "poll") == 0 ? 0 : 1};
    require(options.count > 0, "COUNT must be at least 1");
    require(options.federates == 2 || (scenario == lockstep && options.federates > 0 &&
                                       options.federates <= MAX_FEDERATES),
            "FEDERATES must be 2, or for lockstep 1 to 200");
    snprintf(options.federation, sizeof options.federation, "bench%d", getpid());
    for (long index = 0; index < options.federates; index++) {
        pid_t const child = fork();
        require(child >= 0, "cannot start a process");
        if (child == 0) {
            run(&options, index, scenario);
            return 0;
        }
    }
    bool has_failed = false;
    for (int status; wait(&status) > 0;) {
        has_failed |= status != 0;
    }
    return has_failed;
}
