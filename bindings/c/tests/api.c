// What only a C program can do wrong, and the frame loop. The C++ tests reach the services.
#include <pacer.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int failures;
static char const* model;
static PacerBytes const no_tag;

static _Thread_local int allocations;

// The library gets these two in place of glibc's, which has its own under a second name.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
void* __libc_malloc(size_t size);
void* __libc_realloc(void* block, size_t size);

void* malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void* realloc(void* block, size_t size) {
    allocations++;
    return __libc_realloc(block, size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

static void expect(bool holds, char const* what, int line) {
    if (!holds) {
        printf("line %d: failed: %s\n    last error: %s\n", line, what, pacer_last_error());
        failures++;
    }
}

#define CHECK(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define OK(...) CHECK((__VA_ARGS__) == PACER_OK)
#define FAILS(status, cause, ...) \
    CHECK((__VA_ARGS__) == (status) && strstr(pacer_last_error(), cause) != NULL)

typedef struct {
    PacerRti rti;
    PacerObjectInstanceHandle object;
    PacerAttributeHandle speed;
    /// The last value that it was sent, and how many saves it has seen through.
    uint64_t received;
    int saves;
    /// The last large value, which is only compared.
    PacerBytes large;
} Federate;

static void handle(void* context, PacerCallback const* callback) {
    Federate* self = context;
    if (callback->kind == PACER_RECEIVE_INTERACTION) {
        self->large = callback->parameters.items[0].bytes;
    } else if (callback->kind == PACER_REFLECT_ATTRIBUTE_VALUES &&
               callback->time.kind == PACER_NO_TIME) {
        self->large = callback->values.items[0].bytes;
        CHECK(callback->parameters.count == 0 && callback->interaction_class.id == 0);
        CHECK(((char const*)self->large.data)[self->large.size - 1] == 'x');
    } else if (callback->kind == PACER_REFLECT_ATTRIBUTE_VALUES) {
        CHECK(callback->values.count == 1 && callback->values.items[0].handle.id == self->speed.id);
        CHECK(callback->received_order == PACER_TIME_STAMP && callback->label == NULL);
        memcpy(&self->received, callback->values.items[0].bytes.data, sizeof self->received);
    } else if (callback->kind == PACER_FEDERATION_SAVED) {
        PacerFrame frame;
        FAILS(PACER_CALL_NOT_ALLOWED_FROM_WITHIN_CALLBACK, "callback",
              pacer_next_frame(self->rti, &frame));
        FAILS(PACER_CALL_NOT_ALLOWED_FROM_WITHIN_CALLBACK, "callback", pacer_close(self->rti));
        self->saves++;
    }
}

static void join(Federate* self, PacerCallbackModel callbacks) {
    PacerFederateHandle federate;
    PacerObjectClassHandle car;
    OK(pacer_connect(callbacks, handle, self, &self->rti));
    PacerRti const rti = self->rti;
    pacer_create_federation_execution(rti, "c", (PacerTexts){&model, 1}, NULL, "HLAinteger64Time");
    OK(pacer_join_federation_execution(rti, NULL, "test", "c", (PacerTexts){0}, &federate));
    OK(pacer_get_object_class_handle(rti, "Car", &car));
    OK(pacer_get_attribute_handle(rti, car, "Speed", &self->speed));
    OK(pacer_publish_object_class_attributes(rti, car, (PacerAttributes){&self->speed, 1}));
    OK(pacer_subscribe_object_class_attributes(rti, car, (PacerAttributes){&self->speed, 1}));
    OK(pacer_register_object_instance(rti, car, &self->object));
}

static PacerStatus update(Federate const* self, PacerBytes bytes, PacerOptionalTime time) {
    PacerAttributeValue const value = {self->speed, bytes};
    return pacer_update_attribute_values(self->rti, self->object, (PacerAttributeValues){&value, 1},
                                         no_tag, time, NULL);
}

static void null_pointers_and_wrong_values_are_named(void) {
    Federate self = {0};
    join(&self, PACER_EVOKED);
    PacerRti const rti = self.rti;
    PacerObjectClassHandle car;
    PacerRti other;
    char const* const no_name = NULL;
    FAILS(PACER_INVALID_ARGUMENT, "rti: a null", pacer_connect(PACER_EVOKED, NULL, NULL, NULL));
    FAILS(PACER_UNSUPPORTED_CALLBACK_MODEL, "9", pacer_connect(9, NULL, NULL, &other));
    FAILS(PACER_INVALID_ARGUMENT, "name: a null", pacer_get_object_class_handle(rti, NULL, &car));
    FAILS(PACER_INVALID_ARGUMENT, "UTF-8", pacer_get_object_class_handle(rti, "\xff", &car));
    FAILS(PACER_INVALID_ARGUMENT, "object_class: a null",
          pacer_get_object_class_handle(rti, "Car", NULL));
    FAILS(PACER_INVALID_ARGUMENT, "names: a null",
          pacer_reserve_multiple_object_instance_name(rti, (PacerTexts){&no_name, 1}));
    FAILS(PACER_INVALID_ARGUMENT, "regions: a null",
          pacer_commit_region_modifications(rti, (PacerRegions){NULL, 2}));
    FAILS(PACER_INVALID_ARGUMENT, "values: a null",
          update(&self, (PacerBytes){NULL, 8}, pacer_no_time()));
    FAILS(PACER_INVALID_ARGUMENT, "impossible",
          update(&self, (PacerBytes){"x", (size_t)-1}, pacer_no_time()));
    FAILS(PACER_INVALID_ARGUMENT, "frame: a null", pacer_next_frame(rti, NULL));
    FAILS(PACER_INVALID_ARGUMENT, "step", pacer_set_frame_step(rti, "soon"));
    FAILS(PACER_INVALID_LOGICAL_TIME, "HLAinteger64Time", update(&self, no_tag, pacer_float64(1)));
    FAILS(PACER_INVALID_LOGICAL_TIME, "time: ", pacer_time_advance_request(rti, pacer_no_time()));
    FAILS(PACER_INVALID_RESIGN_ACTION, "99", pacer_resign_federation_execution(rti, 99));
    CHECK(strcmp(pacer_status_name(PACER_NOT_CONNECTED), "NotConnected") == 0);
    CHECK(strcmp(pacer_status_name(9999), "Unknown") == 0);

    char* name = NULL;
    OK(pacer_evoke_callback(rti, NAN, NULL));
    OK(update(&self, no_tag, pacer_no_time()));
    OK(pacer_get_object_class_handle(rti, "Car", &car));
    OK(pacer_get_object_class_name(rti, car, &name));
    CHECK(name != NULL && strcmp(name, "HLAobjectRoot.Car") == 0);
    free(name);
    OK(pacer_close(rti));
}

static void stale_handles_are_refused(void) {
    Federate first = {0}, second = {0};
    join(&first, PACER_EVOKED);
    OK(pacer_delete_object_instance(first.rti, first.object, no_tag, pacer_no_time(), NULL));
    FAILS(PACER_OBJECT_INSTANCE_NOT_KNOWN, "instance", update(&first, no_tag, pacer_no_time()));
    FAILS(PACER_FEDERATE_IS_EXECUTION_MEMBER, "resign", pacer_disconnect(first.rti));
    OK(pacer_close(first.rti));
    // It takes the place of the first.
    join(&second, PACER_IMMEDIATE);
    PacerRti const stale[] = {first.rti, {0}, {UINT64_MAX}};
    PacerFrame frame;
    for (size_t index = 0; index < sizeof stale / sizeof *stale; index++) {
        FAILS(PACER_NOT_CONNECTED, "closed", pacer_enable_time_constrained(stale[index]));
        FAILS(PACER_NOT_CONNECTED, "closed", pacer_evoke_callback(stale[index], 100, NULL));
        FAILS(PACER_NOT_CONNECTED, "closed", pacer_next_frame(stale[index], &frame));
        FAILS(PACER_NOT_CONNECTED, "closed", pacer_close(stale[index]));
    }
    FAILS(PACER_UNSUPPORTED_CALLBACK_MODEL, "EVOKED", pacer_next_frame(second.rti, &frame));
    OK(pacer_close(second.rti));
}

static void connections_are_limited_and_reused(void) {
    static PacerRti all[1025];
    size_t count = 0;
    while (count < 1025 && pacer_connect(PACER_EVOKED, NULL, NULL, &all[count]) == PACER_OK) {
        count++;
    }
    CHECK(count == 1024 && strstr(pacer_last_error(), "1024") != NULL);
    while (count > 0) {
        OK(pacer_disconnect(all[--count]));
    }
}

static void frames_bring_their_data_survive_a_save_and_allocate_nothing(void) {
    Federate pair[2] = {0};
    PacerFrame frame;
    for (int index = 0; index < 2; index++) {
        join(&pair[index], PACER_EVOKED);
        FAILS(PACER_RTI_INTERNAL_ERROR, "not a rig", pacer_next_frame(pair[index].rti, &frame));
        OK(pacer_set_frame_step(pair[index].rti, "2ms"));
        // No rig holds the start, so both take their roles before either sends.
        OK(pacer_enable_time_regulation(pair[index].rti, pacer_integer64(2000)));
        OK(pacer_evoke_multiple_callbacks(pair[index].rti, 0, 10, NULL));
        OK(pacer_enable_time_constrained(pair[index].rti));
        OK(pacer_evoke_multiple_callbacks(pair[index].rti, 0, 10, NULL));
    }
    uint64_t next[2] = {0};
    int allocations_when_steady = 0;
    for (int turn = 0; turn < 1000 && (next[0] < 50 || next[1] < 50); turn++) {
        Federate* self = &pair[turn % 2];
        PacerStatus const status = pacer_next_frame_within(self->rti, 0, &frame);
        if (status == PACER_FRAME_PENDING) {
            continue;
        }
        OK(status);
        uint64_t* number = &next[turn % 2];
        CHECK(frame.number == *number && self->received == *number && frame.step_s == 0.002);
        CHECK(frame.time.kind == PACER_INTEGER64 &&
              frame.time.value.integer64 == (int64_t)*number * 2000);
        ++*number;
        OK(update(self, (PacerBytes){number, sizeof *number}, frame.next_time));
        allocations_when_steady = *number <= 10 ? allocations : allocations_when_steady;
        if (*number == 5 && self == pair) {
            OK(pacer_request_federation_save(self->rti, "half", pacer_no_time()));
        }
    }
    CHECK(allocations_when_steady > 0 && allocations == allocations_when_steady);
    for (int index = 0; index < 2; index++) {
        CHECK(next[index] >= 50 && pair[index].saves == 1);
        OK(pacer_close(pair[index].rti));
    }
}

static void loans_are_read_in_place_and_come_back(void) {
    enum { SIZE = 1 << 20 };
    Federate sender = {0}, reader = {0};
    join(&sender, PACER_EVOKED);
    join(&reader, PACER_EVOKED);
    PacerRti const rti = sender.rti;
    PacerAttributeValues const none = {0};
    PacerLoan loan, other;
    OK(pacer_reserve_loans(rti, 1, SIZE));
    OK(pacer_loan(rti, SIZE, &loan));
    OK(pacer_loan(rti, SIZE, &other));
    CHECK(loan.size == SIZE && other.data == NULL);
    FAILS(PACER_INVALID_ARGUMENT, "never made", pacer_return_loan(rti, other));
    FAILS(PACER_INVALID_ARGUMENT, "never made", pacer_return_loan(reader.rti, loan));
    memset(loan.data, 'x', loan.size++);
    FAILS(PACER_INVALID_ARGUMENT, "were lent", pacer_return_loan(rti, loan));
    loan.size = SIZE - 5;
    OK(pacer_update_attribute_values_with_loan(rti, sender.object, none, sender.speed, loan, no_tag,
                                               pacer_no_time(), NULL));
    FAILS(PACER_INVALID_ARGUMENT, "was sent", pacer_return_loan(rti, loan));
    OK(pacer_evoke_multiple_callbacks(reader.rti, 0, 10, NULL));
    PacerBytes const first = reader.large;
    CHECK(first.size == SIZE - 5 && (uintptr_t)first.data % 64 == 0);

    PacerInteractionClassHandle honk;
    PacerParameterHandle volume;
    OK(pacer_get_interaction_class_handle(rti, "Honk", &honk));
    OK(pacer_get_parameter_handle(rti, honk, "Volume", &volume));
    OK(pacer_publish_interaction_class(rti, honk));
    OK(pacer_subscribe_interaction_class(reader.rti, honk));
    OK(pacer_loan(rti, 1, &loan));
    OK(pacer_return_loan(rti, loan));
    OK(pacer_loan(rti, 7, &loan));
    OK(pacer_send_interaction_with_loan(rti, honk, (PacerParameterValues){0}, volume, loan, no_tag,
                                        pacer_no_time(), NULL));
    OK(pacer_evoke_multiple_callbacks(reader.rti, 0, 10, NULL));
    CHECK(reader.large.size == 7 && reader.large.data == first.data);
    OK(pacer_close(reader.rti));
    OK(pacer_close(rti));
}

static void services_fail_in_a_forked_child(PacerCallbackModel callbacks) {
    Federate self = {0};
    join(&self, callbacks);
    // The thread of the immediate model then waits with its lock held.
    OK(pacer_evoke_callback(self.rti, 0.05, NULL));
    CHECK(fflush(stdout) == 0);
    pid_t const child = fork();
    if (child == 0) {
        alarm(30);
        FAILS(PACER_NOT_CONNECTED, "forked", update(&self, no_tag, pacer_no_time()));
        FAILS(PACER_NOT_CONNECTED, "forked", pacer_evoke_callback(self.rti, 0, NULL));
        PacerStatus const close_status = pacer_close(self.rti);
        CHECK(close_status == (callbacks == PACER_EVOKED ? PACER_OK : PACER_NOT_CONNECTED));
        _exit(fflush(stdout) != 0 || failures != 0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    OK(update(&self, no_tag, pacer_no_time()));
    OK(pacer_close(self.rti));
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    model = argv[1];
    null_pointers_and_wrong_values_are_named();
    stale_handles_are_refused();
    connections_are_limited_and_reused();
    frames_bring_their_data_survive_a_save_and_allocate_nothing();
    loans_are_read_in_place_and_come_back();
    services_fail_in_a_forked_child(PACER_EVOKED);
    services_fail_in_a_forked_child(PACER_IMMEDIATE);
    return failures != 0;
}
