// A servo whose angle follows the last command.
#include <pacer.h>

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(PacerStatus status) {
    if (status != PACER_OK) {
        fprintf(stderr, "%s (%s)\n", pacer_last_error(), pacer_status_name(status));
        exit(EXIT_FAILURE);
    }
}

/// An HLAfloat64BE is a double whose bits are big-endian.
typedef union {
    double number;
    uint64_t bits;
} Float64;

/// All that one frame passes on to the next, and so what a save must hold.
typedef struct {
    double position;
    double target;
} State;

typedef struct {
    PacerRti rti;
    State state;
} Plant;

static void handle(void* context, PacerCallback const* callback) {
    Plant* plant = context;
    Float64 command;
    // Command is all that this federate subscribes to.
    if (callback->kind == PACER_REFLECT_ATTRIBUTE_VALUES &&
        callback->values.items[0].bytes.size == sizeof command) {
        memcpy(&command, callback->values.items[0].bytes.data, sizeof command);
        command.bits = be64toh(command.bits);
        plant->state.target = command.number;
    } else if (callback->kind == PACER_INITIATE_FEDERATE_SAVE) {
        PacerBytes const state = {&plant->state, sizeof plant->state};
        check(pacer_store_federate_state(plant->rti, state));
    } else if (callback->kind == PACER_FEDERATION_RESTORED) {
        PacerBytes state;
        check(pacer_get_restored_federate_state(plant->rti, &state));
        if (state.size != sizeof plant->state) {
            fprintf(stderr, "the save holds %zu bytes of state, not a State\n", state.size);
            exit(EXIT_FAILURE);
        }
        memcpy(&plant->state, state.data, state.size);
    }
}

int main(void) {
    Plant plant = {.state = {.position = 0, .target = 1}};
    State* state = &plant.state;
    check(pacer_connect(PACER_EVOKED, handle, &plant, &plant.rti));
    PacerRti const rti = plant.rti;
    check(pacer_join_rig(rti));
    check(pacer_declare_save_handler(rti));

    PacerObjectClassHandle servo_class;
    PacerAttributeHandle angle, command;
    PacerObjectInstanceHandle servo;
    check(pacer_get_object_class_handle(rti, "Servo", &servo_class));
    check(pacer_get_attribute_handle(rti, servo_class, "Angle", &angle));
    check(pacer_get_attribute_handle(rti, servo_class, "Command", &command));
    check(pacer_publish_object_class_attributes(rti, servo_class, (PacerAttributes){&angle, 1}));
    check(
        pacer_subscribe_object_class_attributes(rti, servo_class, (PacerAttributes){&command, 1}));
    check(pacer_register_object_instance(rti, servo_class, &servo));

    PacerFrame frame;
    PacerStatus status;
    while ((status = pacer_next_frame(rti, &frame)) == PACER_OK) {
        state->position += (state->target - state->position) * frame.step_s;
        uint64_t const encoded = htobe64((Float64){state->position}.bits);
        PacerAttributeValue const value = {angle, {&encoded, sizeof encoded}};
        check(pacer_update_attribute_values(rti, servo, (PacerAttributeValues){&value, 1},
                                            (PacerBytes){0}, frame.next_time, NULL));
    }
    check(status == PACER_RUN_ENDED ? pacer_close(rti) : status);
    printf("the servo has reached %.3f\n", state->position);
    return EXIT_SUCCESS;
}
