// Counts frames, and fails if anybody else's count differs.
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

/// A frame's data comes just before the frame. Its number is unknown just after a restore.
static void handle(void* context, PacerCallback const* callback) {
    uint64_t* coming_frame = context;
    if (callback->kind == PACER_FEDERATION_RESTORED) {
        *coming_frame = UINT64_MAX;
    }
    if (callback->kind != PACER_REFLECT_ATTRIBUTE_VALUES || *coming_frame == UINT64_MAX) {
        return;
    }
    PacerBytes const value = callback->values.items[0].bytes;
    uint64_t const expected = htobe64(*coming_frame);
    if (value.size != sizeof expected || memcmp(value.data, &expected, sizeof expected) != 0) {
        fputs("a count differs from the frame's number\n", stderr);
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    uint64_t coming_frame = 0;
    PacerRti rti;
    check(pacer_connect(PACER_EVOKED, handle, &coming_frame, &rti));
    check(pacer_join_rig(rti));
    check(pacer_declare_save_handler(rti));

    PacerObjectClassHandle counter;
    PacerAttributeHandle count;
    PacerObjectInstanceHandle object;
    char const* name = getenv("PACER_FEDERATE");
    check(pacer_get_object_class_handle(rti, "Counter", &counter));
    check(pacer_get_attribute_handle(rti, counter, "Count", &count));
    check(pacer_publish_object_class_attributes(rti, counter, (PacerAttributes){&count, 1}));
    check(pacer_subscribe_object_class_attributes(rti, counter, (PacerAttributes){&count, 1}));
    check(pacer_reserve_object_instance_name(rti, name));
    check(pacer_register_object_instance_with_name(rti, counter, name, &object));

    PacerFrame frame;
    PacerStatus status;
    while ((status = pacer_next_frame(rti, &frame)) == PACER_OK) {
        coming_frame = frame.number + 1;
        uint64_t const encoded = htobe64(coming_frame);
        PacerAttributeValue const value = {count, {&encoded, sizeof encoded}};
        check(pacer_update_attribute_values(rti, object, (PacerAttributeValues){&value, 1},
                                            (PacerBytes){0}, frame.next_time, NULL));
    }
    check(status == PACER_RUN_ENDED ? pacer_close(rti) : status);
    return EXIT_SUCCESS;
}
