// Pacer's C API: the services of HLA (IEEE 1516.1-2010) under the standard's names, and a frame loop.
//
// - A function that can fail returns a PacerStatus; pacer_last_error() then gives the cause.
// - Any thread can call any function, also from inside a callback.
// - Text is UTF-8. Arguments are borrowed for the call. Text and lists that a function gives you
//   are yours: free() the text, or the `items`.
// - A handle whose `id` is 0 is no handle.
//
// cbindgen writes this file: PACER_WRITE_HEADER=1 cargo test -p pacer-c

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What became of a call. From PACER_INVALID_ARGUMENT on, it failed; after that one come
// the standard's exceptions.
typedef enum {
    PACER_OK,
    PACER_RUN_ENDED,
    PACER_FRAME_PENDING,
    PACER_INVALID_ARGUMENT,
    PACER_ALREADY_CONNECTED,
    PACER_ASYNCHRONOUS_DELIVERY_ALREADY_DISABLED,
    PACER_ASYNCHRONOUS_DELIVERY_ALREADY_ENABLED,
    PACER_ATTRIBUTE_ACQUISITION_WAS_NOT_REQUESTED,
    PACER_ATTRIBUTE_ALREADY_BEING_ACQUIRED,
    PACER_ATTRIBUTE_ALREADY_BEING_CHANGED,
    PACER_ATTRIBUTE_ALREADY_BEING_DIVESTED,
    PACER_ATTRIBUTE_ALREADY_OWNED,
    PACER_ATTRIBUTE_DIVESTITURE_WAS_NOT_REQUESTED,
    PACER_ATTRIBUTE_NOT_DEFINED,
    PACER_ATTRIBUTE_NOT_OWNED,
    PACER_ATTRIBUTE_NOT_PUBLISHED,
    PACER_ATTRIBUTE_RELEVANCE_ADVISORY_SWITCH_IS_OFF,
    PACER_ATTRIBUTE_RELEVANCE_ADVISORY_SWITCH_IS_ON,
    PACER_ATTRIBUTE_SCOPE_ADVISORY_SWITCH_IS_OFF,
    PACER_ATTRIBUTE_SCOPE_ADVISORY_SWITCH_IS_ON,
    PACER_CALL_NOT_ALLOWED_FROM_WITHIN_CALLBACK,
    PACER_CONNECTION_FAILED,
    PACER_COULD_NOT_CREATE_LOGICAL_TIME_FACTORY,
    PACER_COULD_NOT_DECODE,
    PACER_COULD_NOT_ENCODE,
    PACER_COULD_NOT_OPEN_FDD,
    PACER_COULD_NOT_OPEN_MIM,
    PACER_DELETE_PRIVILEGE_NOT_HELD,
    PACER_DESIGNATOR_IS_HLA_STANDARD_MIM,
    PACER_ERROR_READING_FDD,
    PACER_ERROR_READING_MIM,
    PACER_FEDERATE_ALREADY_EXECUTION_MEMBER,
    PACER_FEDERATE_HANDLE_NOT_KNOWN,
    PACER_FEDERATE_HAS_NOT_BEGUN_SAVE,
    PACER_FEDERATE_IS_EXECUTION_MEMBER,
    PACER_FEDERATE_NAME_ALREADY_IN_USE,
    PACER_FEDERATE_NOT_EXECUTION_MEMBER,
    PACER_FEDERATE_OWNS_ATTRIBUTES,
    PACER_FEDERATE_SERVICE_INVOCATIONS_ARE_BEING_REPORTED_VIA_MOM,
    PACER_FEDERATE_UNABLE_TO_USE_TIME,
    PACER_FEDERATES_CURRENTLY_JOINED,
    PACER_FEDERATION_EXECUTION_ALREADY_EXISTS,
    PACER_FEDERATION_EXECUTION_DOES_NOT_EXIST,
    PACER_ILLEGAL_NAME,
    PACER_ILLEGAL_TIME_ARITHMETIC,
    PACER_IN_TIME_ADVANCING_STATE,
    PACER_INCONSISTENT_FDD,
    PACER_INTERACTION_CLASS_ALREADY_BEING_CHANGED,
    PACER_INTERACTION_CLASS_NOT_DEFINED,
    PACER_INTERACTION_CLASS_NOT_PUBLISHED,
    PACER_INTERACTION_PARAMETER_NOT_DEFINED,
    PACER_INTERACTION_RELEVANCE_ADVISORY_SWITCH_IS_OFF,
    PACER_INTERACTION_RELEVANCE_ADVISORY_SWITCH_IS_ON,
    PACER_INVALID_ATTRIBUTE_HANDLE,
    PACER_INVALID_DIMENSION_HANDLE,
    PACER_INVALID_FEDERATE_HANDLE,
    PACER_INVALID_INTERACTION_CLASS_HANDLE,
    PACER_INVALID_LOCAL_SETTINGS_DESIGNATOR,
    PACER_INVALID_LOGICAL_TIME,
    PACER_INVALID_LOOKAHEAD,
    PACER_INVALID_MESSAGE_RETRACTION_HANDLE,
    PACER_INVALID_OBJECT_CLASS_HANDLE,
    PACER_INVALID_ORDER_NAME,
    PACER_INVALID_ORDER_TYPE,
    PACER_INVALID_PARAMETER_HANDLE,
    PACER_INVALID_RANGE_BOUND,
    PACER_INVALID_REGION,
    PACER_INVALID_REGION_CONTEXT,
    PACER_INVALID_RESIGN_ACTION,
    PACER_INVALID_SERVICE_GROUP,
    PACER_INVALID_TRANSPORTATION_NAME,
    PACER_INVALID_TRANSPORTATION_TYPE,
    PACER_INVALID_UPDATE_RATE_DESIGNATOR,
    PACER_LOGICAL_TIME_ALREADY_PASSED,
    PACER_MESSAGE_CAN_NO_LONGER_BE_RETRACTED,
    PACER_NAME_NOT_FOUND,
    PACER_NAME_SET_WAS_EMPTY,
    PACER_NO_ACQUISITION_PENDING,
    PACER_NOT_CONNECTED,
    PACER_OBJECT_CLASS_NOT_DEFINED,
    PACER_OBJECT_CLASS_NOT_PUBLISHED,
    PACER_OBJECT_CLASS_RELEVANCE_ADVISORY_SWITCH_IS_OFF,
    PACER_OBJECT_CLASS_RELEVANCE_ADVISORY_SWITCH_IS_ON,
    PACER_OBJECT_INSTANCE_NAME_IN_USE,
    PACER_OBJECT_INSTANCE_NAME_NOT_RESERVED,
    PACER_OBJECT_INSTANCE_NOT_KNOWN,
    PACER_OWNERSHIP_ACQUISITION_PENDING,
    PACER_RTI_INTERNAL_ERROR,
    PACER_REGION_DOES_NOT_CONTAIN_SPECIFIED_DIMENSION,
    PACER_REGION_IN_USE_FOR_UPDATE_OR_SUBSCRIPTION,
    PACER_REGION_NOT_CREATED_BY_THIS_FEDERATE,
    PACER_REQUEST_FOR_TIME_CONSTRAINED_PENDING,
    PACER_REQUEST_FOR_TIME_REGULATION_PENDING,
    PACER_RESTORE_IN_PROGRESS,
    PACER_RESTORE_NOT_IN_PROGRESS,
    PACER_RESTORE_NOT_REQUESTED,
    PACER_SAVE_IN_PROGRESS,
    PACER_SAVE_NOT_IN_PROGRESS,
    PACER_SAVE_NOT_INITIATED,
    PACER_SYNCHRONIZATION_POINT_LABEL_NOT_ANNOUNCED,
    PACER_TIME_CONSTRAINED_ALREADY_ENABLED,
    PACER_TIME_CONSTRAINED_IS_NOT_ENABLED,
    PACER_TIME_REGULATION_ALREADY_ENABLED,
    PACER_TIME_REGULATION_IS_NOT_ENABLED,
    PACER_UNSUPPORTED_CALLBACK_MODEL,
} PacerStatus;

// How callbacks come.
typedef enum {
    // On a thread of the RTI, as soon as they are due.
    PACER_IMMEDIATE = 0,
    // Inside the evoke services and pacer_next_frame.
    PACER_EVOKED = 1,
} PacerCallbackModel;

// Each kind of callback, with the fields of PacerCallback that it sets.
typedef enum {
    // `cause`. The federation is over, or this federate was expelled.
    PACER_CONNECTION_LOST = 0,
    // `federations`.
    PACER_REPORT_FEDERATION_EXECUTIONS = 1,
    // `label`.
    PACER_SYNCHRONIZATION_POINT_REGISTRATION_SUCCEEDED = 2,
    // `label`, `point_failure`.
    PACER_SYNCHRONIZATION_POINT_REGISTRATION_FAILED = 3,
    // `label`, `tag`.
    PACER_ANNOUNCE_SYNCHRONIZATION_POINT = 4,
    // `label`, and the `federates` that failed.
    PACER_FEDERATION_SYNCHRONIZED = 5,
    // `label`, `time`.
    PACER_INITIATE_FEDERATE_SAVE = 6,
    // No fields.
    PACER_FEDERATION_SAVED = 7,
    // `failure`, `cause`.
    PACER_FEDERATION_NOT_SAVED = 8,
    // `statuses`.
    PACER_FEDERATION_SAVE_STATUS_RESPONSE = 9,
    // `label`.
    PACER_REQUEST_FEDERATION_RESTORE_SUCCEEDED = 10,
    // `label`, `cause`.
    PACER_REQUEST_FEDERATION_RESTORE_FAILED = 11,
    // No fields.
    PACER_FEDERATION_RESTORE_BEGUN = 12,
    // `label`, and the `name` and handle (`federate`) after the restore.
    PACER_INITIATE_FEDERATE_RESTORE = 13,
    // No fields.
    PACER_FEDERATION_RESTORED = 14,
    // `failure`, `cause`.
    PACER_FEDERATION_NOT_RESTORED = 15,
    // `statuses`.
    PACER_FEDERATION_RESTORE_STATUS_RESPONSE = 16,
    // `object_class`.
    PACER_START_REGISTRATION_FOR_OBJECT_CLASS = 17,
    // `object_class`.
    PACER_STOP_REGISTRATION_FOR_OBJECT_CLASS = 18,
    // `interaction_class`.
    PACER_TURN_INTERACTIONS_ON = 19,
    // `interaction_class`.
    PACER_TURN_INTERACTIONS_OFF = 20,
    // `name`.
    PACER_OBJECT_INSTANCE_NAME_RESERVATION_SUCCEEDED = 21,
    // `name`.
    PACER_OBJECT_INSTANCE_NAME_RESERVATION_FAILED = 22,
    // `names`.
    PACER_MULTIPLE_OBJECT_INSTANCE_NAME_RESERVATION_SUCCEEDED = 23,
    // `names`.
    PACER_MULTIPLE_OBJECT_INSTANCE_NAME_RESERVATION_FAILED = 24,
    // `object`, `object_class`, `name`, and the `federate` that registered it.
    PACER_DISCOVER_OBJECT_INSTANCE = 25,
    // `object`, `object_class`, `values`, and the fields of a message.
    PACER_REFLECT_ATTRIBUTE_VALUES = 26,
    // `interaction_class`, `parameters`, and the fields of a message.
    PACER_RECEIVE_INTERACTION = 27,
    // `object`, and the fields of a message.
    PACER_REMOVE_OBJECT_INSTANCE = 28,
    // `object`, `attributes`.
    PACER_ATTRIBUTES_IN_SCOPE = 29,
    // `object`, `attributes`.
    PACER_ATTRIBUTES_OUT_OF_SCOPE = 30,
    // `object`, `attributes`, `tag`.
    PACER_PROVIDE_ATTRIBUTE_VALUE_UPDATE = 31,
    // `object`, `attributes`, and the `name` of an update rate, or NULL.
    PACER_TURN_UPDATES_ON_FOR_OBJECT_INSTANCE = 32,
    // `object`, `attributes`.
    PACER_TURN_UPDATES_OFF_FOR_OBJECT_INSTANCE = 33,
    // `object`, `attributes`, `transportation`.
    PACER_CONFIRM_ATTRIBUTE_TRANSPORTATION_TYPE_CHANGE = 34,
    // `object`, `attribute`, `transportation`.
    PACER_REPORT_ATTRIBUTE_TRANSPORTATION_TYPE = 35,
    // `interaction_class`, `transportation`.
    PACER_CONFIRM_INTERACTION_TRANSPORTATION_TYPE_CHANGE = 36,
    // `federate`, `interaction_class`, `transportation`.
    PACER_REPORT_INTERACTION_TRANSPORTATION_TYPE = 37,
    // `object`, `attributes`, `tag`.
    PACER_REQUEST_ATTRIBUTE_OWNERSHIP_ASSUMPTION = 38,
    // `object`, `attributes`.
    PACER_REQUEST_DIVESTITURE_CONFIRMATION = 39,
    // `object`, `attributes`, `tag`.
    PACER_ATTRIBUTE_OWNERSHIP_ACQUISITION_NOTIFICATION = 40,
    // `object`, `attributes`.
    PACER_ATTRIBUTE_OWNERSHIP_UNAVAILABLE = 41,
    // `object`, `attributes`, `tag`.
    PACER_REQUEST_ATTRIBUTE_OWNERSHIP_RELEASE = 42,
    // `object`, `attributes`.
    PACER_CONFIRM_ATTRIBUTE_OWNERSHIP_ACQUISITION_CANCELLATION = 43,
    // `object`, `attribute`, and the `federate` that owns it.
    PACER_INFORM_ATTRIBUTE_OWNERSHIP = 44,
    // `object`, `attribute`.
    PACER_ATTRIBUTE_IS_NOT_OWNED = 45,
    // `object`, `attribute`.
    PACER_ATTRIBUTE_IS_OWNED_BY_RTI = 46,
    // `time`.
    PACER_TIME_REGULATION_ENABLED = 47,
    // `time`.
    PACER_TIME_CONSTRAINED_ENABLED = 48,
    // `time`.
    PACER_TIME_ADVANCE_GRANT = 49,
    // `retraction`.
    PACER_REQUEST_RETRACTION = 50,
    // Pacer's own, like all that follow: `federate`, `name`, `cause`.
    PACER_FEDERATE_LOST = 51,
    // `phase`.
    PACER_PHASE_CHANGED = 52,
    // The topic in `label`, and the text in `cause`.
    PACER_POSTED = 53,
} PacerCallbackKind;

// The implementation of logical time.
typedef enum {
    // There is no time stamp, or the time is not defined.
    PACER_NO_TIME = 0,
    // HLAinteger64Time.
    PACER_INTEGER64 = 1,
    // HLAfloat64Time.
    PACER_FLOAT64 = 2,
} PacerTimeType;

// The order in which messages are delivered.
typedef enum {
    PACER_RECEIVE = 1,
    PACER_TIME_STAMP = 2,
} PacerOrderType;

// Whether a message may be dropped.
typedef enum {
    PACER_RELIABLE = 1,
    PACER_BEST_EFFORT = 2,
} PacerTransportationType;

// Why a synchronization point was not registered.
typedef enum {
    PACER_LABEL_NOT_UNIQUE = 0,
    PACER_SET_MEMBER_NOT_JOINED = 1,
} PacerPointFailure;

// Why a save or a restore failed.
typedef enum {
    PACER_FAILURE_RTI_UNABLE = 0,
    PACER_FAILURE_FEDERATE_REPORTED_FAILURE = 1,
    PACER_FAILURE_FEDERATE_RESIGNED = 2,
    PACER_FAILURE_ABORTED = 3,
} PacerFailureReason;

// Where a rig is in its run.
typedef enum {
    PACER_PHASE_PRELIMINARIES = 0,
    PACER_PHASE_POPULATING = 1,
    PACER_PHASE_RUNNING = 2,
    PACER_PHASE_FROZEN = 3,
    PACER_PHASE_POST_PROCESSING = 4,
    PACER_PHASE_RESIGN = 5,
} PacerPhase;

// How far a federate is with a save.
typedef enum {
    PACER_NO_SAVE_IN_PROGRESS = 0,
    PACER_FEDERATE_INSTRUCTED_TO_SAVE = 1,
    PACER_FEDERATE_SAVING = 2,
    PACER_FEDERATE_WAITING_FOR_FEDERATION_TO_SAVE = 3,
} PacerSaveStatus;

// How far a federate is with a restore.
typedef enum {
    PACER_NO_RESTORE_IN_PROGRESS = 0,
    PACER_FEDERATE_RESTORING = 4,
    PACER_FEDERATE_WAITING_FOR_FEDERATION_TO_RESTORE = 5,
} PacerRestoreStatus;

// What becomes of a federate's objects and attributes when it leaves.
typedef enum {
    PACER_UNCONDITIONALLY_DIVEST_ATTRIBUTES = 0,
    PACER_DELETE_OBJECTS = 1,
    PACER_CANCEL_PENDING_OWNERSHIP_ACQUISITIONS = 2,
    PACER_DELETE_OBJECTS_THEN_DIVEST = 3,
    PACER_CANCEL_THEN_DELETE_THEN_DIVEST = 4,
    PACER_NO_ACTION = 5,
} PacerResignAction;

// The standard's groups of services.
typedef enum {
    PACER_FEDERATION_MANAGEMENT = 0,
    PACER_DECLARATION_MANAGEMENT = 1,
    PACER_OBJECT_MANAGEMENT = 2,
    PACER_OWNERSHIP_MANAGEMENT = 3,
    PACER_TIME_MANAGEMENT = 4,
    PACER_DATA_DISTRIBUTION_MANAGEMENT = 5,
    PACER_SUPPORT_SERVICES = 6,
} PacerServiceGroup;

// The advisories that a federate can turn on and off.
typedef enum {
    PACER_OBJECT_CLASS_RELEVANCE = 0,
    PACER_ATTRIBUTE_RELEVANCE = 1,
    PACER_ATTRIBUTE_SCOPE = 2,
    PACER_INTERACTION_RELEVANCE = 3,
} PacerAdvisorySwitch;

// A joined federate.
typedef struct {
    uint32_t id;
} PacerFederateHandle;

// An object instance.
typedef struct {
    uint64_t id;
} PacerObjectInstanceHandle;

// An object class.
typedef struct {
    uint32_t id;
} PacerObjectClassHandle;

// An interaction class.
typedef struct {
    uint32_t id;
} PacerInteractionClassHandle;

// An attribute, in its class and all subclasses.
typedef struct {
    uint32_t id;
} PacerAttributeHandle;

// A tag or a value. All zero, it is empty.
typedef struct {
    const void *data;
    size_t size;
} PacerBytes;

// An attribute's encoded value.
typedef struct {
    PacerAttributeHandle handle;
    PacerBytes bytes;
} PacerAttributeValue;

// The values of one update.
typedef struct {
    const PacerAttributeValue *items;
    size_t count;
} PacerAttributeValues;

// A parameter, in its class and all subclasses.
typedef struct {
    uint32_t id;
} PacerParameterHandle;

// A parameter's encoded value.
typedef struct {
    PacerParameterHandle handle;
    PacerBytes bytes;
} PacerParameterValue;

// The values of one interaction.
typedef struct {
    const PacerParameterValue *items;
    size_t count;
} PacerParameterValues;

// The number of a time.
typedef union {
    int64_t integer64;
    double float64;
} PacerTimeValue;

// A logical time. Its `kind` says which `value` it has.
typedef struct {
    PacerTimeType kind;
    PacerTimeValue value;
} PacerTime;

// A message that was sent in time stamp order. Pass NULL where you do not want it.
typedef struct {
    uint64_t id;
} PacerMessageRetractionHandle;

// A region.
typedef struct {
    uint64_t id;
} PacerRegionHandle;

// A set of regions.
typedef struct {
    const PacerRegionHandle *items;
    size_t count;
} PacerRegions;

// A set of attributes.
typedef struct {
    const PacerAttributeHandle *items;
    size_t count;
} PacerAttributes;

// Names, or the paths or file URLs of FOM modules.
typedef struct {
    const char *const *items;
    size_t count;
} PacerTexts;

// A set of federates.
typedef struct {
    const PacerFederateHandle *items;
    size_t count;
} PacerFederates;

// How far a federate is with a save, or with a restore.
typedef struct {
    PacerFederateHandle federate;
    // Its handle once the restore is over.
    PacerFederateHandle restored_as;
    PacerSaveStatus save;
    PacerRestoreStatus restore;
} PacerFederateStatus;

// How far each federate is with a save or a restore.
typedef struct {
    const PacerFederateStatus *items;
    size_t count;
} PacerFederateStatuses;

// A federation that exists.
typedef struct {
    const char *name;
    PacerTimeType time_type;
} PacerFederation;

// The federations that exist.
typedef struct {
    const PacerFederation *items;
    size_t count;
} PacerFederations;

// What the RTI tells a federate. Its `kind` says which fields are set; the others are zero.
// Everything in it lasts until the handler returns.
//
// A message sets `federate` (its sender), `tag`, `time`, both orders, `transportation`,
// `retraction` and `regions`.
typedef struct {
    PacerCallbackKind kind;
    PacerFederateHandle federate;
    PacerObjectInstanceHandle object;
    PacerObjectClassHandle object_class;
    PacerInteractionClassHandle interaction_class;
    PacerAttributeValues values;
    PacerParameterValues parameters;
    PacerBytes tag;
    PacerTime time;
    PacerOrderType sent_order;
    PacerOrderType received_order;
    PacerTransportationType transportation;
    // The standard's switches. `federate` and `regions` are set whatever they say.
    bool conveys_producing_federate;
    bool conveys_regions;
    PacerMessageRetractionHandle retraction;
    PacerRegions regions;
    PacerAttributes attributes;
    PacerAttributeHandle attribute;
    PacerPointFailure point_failure;
    PacerFailureReason failure;
    PacerPhase phase;
    const char *label;
    const char *name;
    const char *cause;
    PacerTexts names;
    PacerFederates federates;
    PacerFederateStatuses statuses;
    PacerFederations federations;
} PacerCallback;

// Takes a callback. It must return: neither throw nor jump out of it.
typedef void (*PacerHandler)(void *context, const PacerCallback *callback);

// A connection to this machine's federations. It can be a member of one at a time.
typedef struct {
    uint64_t id;
} PacerRti;

// One frame. All data stamped up to its `time` has been delivered.
typedef struct {
    // Counts from 0, at the rig's start.
    uint64_t number;
    PacerTime time;
    // The next frame's time: the stamp for what this frame sends.
    PacerTime next_time;
    // The seconds of logical time since frame 0.
    double elapsed_s;
    // The seconds of logical time per frame.
    double step_s;
} PacerFrame;

// A time, or pacer_no_time().
typedef PacerTime PacerOptionalTime;

// Text, or NULL.
typedef const char *PacerOptionalText;

// A length of logical time.
typedef PacerTime PacerInterval;

// A dimension of regions.
typedef struct {
    uint32_t id;
} PacerDimensionHandle;

// A set of dimensions.
typedef struct {
    const PacerDimensionHandle *items;
    size_t count;
} PacerDimensions;

// Attributes, and the regions for them.
typedef struct {
    PacerAttributes attributes;
    PacerRegions regions;
} PacerAttributeRegionPair;

// Sets of attributes, each with its regions.
typedef struct {
    const PacerAttributeRegionPair *items;
    size_t count;
} PacerAttributeRegionPairs;

// A region's range in one dimension: `lower` is inside it, `upper` is not.
typedef struct {
    uint64_t lower;
    uint64_t upper;
} PacerRangeBounds;

// A buffer in shared memory. Write a value to `data`, and lower `size` if it is shorter. The
// buffer is yours until you send it, return it, or end the connection.
typedef struct {
    void *data;
    size_t size;
    uint64_t id;
} PacerLoan;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Connects to this machine's shared memory. Each callback goes to `handler`, with `context`, and
// never two at once. A null handler ignores them.
PacerStatus pacer_connect(PacerCallbackModel model,
                          PacerHandler handler,
                          void *context,
                          PacerRti *rti);

// Ends a connection that is not a member. It waits for a callback that is running.
PacerStatus pacer_disconnect(PacerRti rti);

// As pacer_disconnect, but a member is first resigned by its automatic resign directive.
PacerStatus pacer_close(PacerRti rti);

// Whether this connection is open.
bool pacer_is_connected(PacerRti rti);

// Whether this thread is inside a callback of this connection.
bool pacer_is_in_callback(PacerRti rti);

// Waits up to `seconds` for one callback, and delivers it. A signal ends the wait. `has_more`,
// unless it is NULL, gets whether more are waiting. With PACER_IMMEDIATE this only sleeps.
PacerStatus pacer_evoke_callback(PacerRti rti, double seconds, bool *has_more);

// Delivers callbacks for `min_seconds`, and then until none is left or `max_seconds` have passed.
PacerStatus pacer_evoke_multiple_callbacks(PacerRti rti,
                                           double min_seconds,
                                           double max_seconds,
                                           bool *has_more);

// Waits for the next frame, and delivers every callback until then. When the run is over, it
// returns PACER_RUN_ENDED. It makes the federate regulating and constrained, with a lookahead of
// one step, so declare and register before the first call. A save or a restore is reported
// complete when the handler returns, unless the handler has reported.
PacerStatus pacer_next_frame(PacerRti rti, PacerFrame *frame);

// As pacer_next_frame, but returns PACER_FRAME_PENDING when `seconds` pass without a callback, or
// a signal ends the wait.
PacerStatus pacer_next_frame_within(PacerRti rti, double seconds, PacerFrame *frame);

// Sends new values of attributes that this federate owns.
PacerStatus pacer_update_attribute_values(PacerRti rti,
                                          PacerObjectInstanceHandle object,
                                          PacerAttributeValues values,
                                          PacerBytes tag,
                                          PacerOptionalTime time,
                                          PacerMessageRetractionHandle *retraction);

// Why this thread's last failed call failed. The text lasts until its next one fails.
const char *pacer_last_error(void);

// The name of a status. For an exception it is the standard's, such as "NotConnected".
const char *pacer_status_name(PacerStatus status);

// A time or an interval in a federation that uses HLAinteger64Time.
PacerTime pacer_integer64(int64_t value);

// A time or an interval in a federation that uses HLAfloat64Time.
PacerTime pacer_float64(double value);

// No time stamp. It is all zero.
PacerTime pacer_no_time(void);

// Creates a federation from FOM modules, each a path or a file URL. `time_type` is
// "HLAinteger64Time" or, by default, "HLAfloat64Time". `mim` replaces the standard MIM.
PacerStatus pacer_create_federation_execution(PacerRti rti,
                                              const char *federation,
                                              PacerTexts modules,
                                              PacerOptionalText mim,
                                              PacerOptionalText time_type);

// Destroys a federation that has no members.
PacerStatus pacer_destroy_federation_execution(PacerRti rti, const char *federation);

// Asks for PACER_REPORT_FEDERATION_EXECUTIONS.
PacerStatus pacer_list_federation_executions(PacerRti rti);

// Lets callbacks be delivered again.
PacerStatus pacer_enable_callbacks(PacerRti rti);

// Holds callbacks back, without dropping any.
PacerStatus pacer_disable_callbacks(PacerRti rti);

// Gives pacer_next_frame a step, such as "1ms" or "120Hz". A rig's federates need none.
PacerStatus pacer_set_frame_step(PacerRti rti, const char *step);

// Tells the frame loop that this federate keeps nothing from one frame to the next, so a
// restore has nothing to put back. Outside a rig, call pacer_set_frame_step first.
PacerStatus pacer_declare_stateless(PacerRti rti);

// Tells the frame loop that the handler saves and restores this federate's state. Outside a
// rig, call pacer_set_frame_step first.
PacerStatus pacer_declare_save_handler(PacerRti rti);

// Joins a federation, and adds `modules` to it. Without a `name` the RTI chooses one: under
// `pacer run`, the name in the rig file.
PacerStatus pacer_join_federation_execution(PacerRti rti,
                                            PacerOptionalText name,
                                            const char *federate_type,
                                            const char *federation,
                                            PacerTexts modules,
                                            PacerFederateHandle *federate);

// Joins the rig that started this process: $PACER_FEDERATION, as $PACER_FEDERATE.
PacerStatus pacer_join_rig(PacerRti rti);

// Leaves the federation. The connection stays, and can join again.
PacerStatus pacer_resign_federation_execution(PacerRti rti, PacerResignAction action);

// Opens a point for `federates`, or for all, later joiners included, if that is empty.
PacerStatus pacer_register_federation_synchronization_point(PacerRti rti,
                                                            const char *label,
                                                            PacerBytes tag,
                                                            PacerFederates federates);

// Reports that this federate has reached an announced point.
PacerStatus pacer_synchronization_point_achieved(PacerRti rti,
                                                 const char *label,
                                                 bool successfully);

// Asks for a save: now, or once the constrained federates reach `time`.
PacerStatus pacer_request_federation_save(PacerRti rti, const char *label, PacerOptionalTime time);

// Reports that this federate has begun to save its own state.
PacerStatus pacer_federate_save_begun(PacerRti rti);

// Reports that this federate has saved its own state.
PacerStatus pacer_federate_save_complete(PacerRti rti);

// Fails the whole save.
PacerStatus pacer_federate_save_not_complete(PacerRti rti);

// Fails the save that is requested or under way.
PacerStatus pacer_abort_federation_save(PacerRti rti);

// Asks for PACER_FEDERATION_SAVE_STATUS_RESPONSE.
PacerStatus pacer_query_federation_save_status(PacerRti rti);

// Asks for the federation to return to a save.
PacerStatus pacer_request_federation_restore(PacerRti rti, const char *label);

// Reports that this federate has restored its own state.
PacerStatus pacer_federate_restore_complete(PacerRti rti);

// Fails the whole restore.
PacerStatus pacer_federate_restore_not_complete(PacerRti rti);

// Fails the restore that is under way.
PacerStatus pacer_abort_federation_restore(PacerRti rti);

// Asks for PACER_FEDERATION_RESTORE_STATUS_RESPONSE.
PacerStatus pacer_query_federation_restore_status(PacerRti rti);

// Adds to what this federate publishes of a class.
PacerStatus pacer_publish_object_class_attributes(PacerRti rti,
                                                  PacerObjectClassHandle object_class,
                                                  PacerAttributes attributes);

// Stops publishing a class, and gives up the attributes of its instances.
PacerStatus pacer_unpublish_object_class(PacerRti rti, PacerObjectClassHandle object_class);

// Stops publishing attributes, and gives them up in all instances.
PacerStatus pacer_unpublish_object_class_attributes(PacerRti rti,
                                                    PacerObjectClassHandle object_class,
                                                    PacerAttributes attributes);

// Lets this federate send interactions of a class.
PacerStatus pacer_publish_interaction_class(PacerRti rti,
                                            PacerInteractionClassHandle interaction_class);

// Stops publishing an interaction class.
PacerStatus pacer_unpublish_interaction_class(PacerRti rti,
                                              PacerInteractionClassHandle interaction_class);

// Subscribes actively, and at the full rate, to attributes of a class and its subclasses.
PacerStatus pacer_subscribe_object_class_attributes(PacerRti rti,
                                                    PacerObjectClassHandle object_class,
                                                    PacerAttributes attributes);

// Subscribes, passively unless it `is_active`, and at the FOM's update `rate` of that name.
PacerStatus pacer_subscribe_object_class_attributes_with(PacerRti rti,
                                                         PacerObjectClassHandle object_class,
                                                         PacerAttributes attributes,
                                                         bool is_active,
                                                         PacerOptionalText rate);

// Ends all subscriptions to a class that were made without regions.
PacerStatus pacer_unsubscribe_object_class(PacerRti rti, PacerObjectClassHandle object_class);

// Ends the subscriptions to attributes that were made without regions.
PacerStatus pacer_unsubscribe_object_class_attributes(PacerRti rti,
                                                      PacerObjectClassHandle object_class,
                                                      PacerAttributes attributes);

// Subscribes actively to an interaction class and its subclasses.
PacerStatus pacer_subscribe_interaction_class(PacerRti rti,
                                              PacerInteractionClassHandle interaction_class);

// Subscribes to an interaction class without causing advisories.
PacerStatus pacer_subscribe_interaction_class_passively(PacerRti rti,
                                                        PacerInteractionClassHandle interaction_class);

// Ends the subscription to an interaction class that was made without regions.
PacerStatus pacer_unsubscribe_interaction_class(PacerRti rti,
                                                PacerInteractionClassHandle interaction_class);

// Reserves a name for a new instance. A callback says whether it was free.
PacerStatus pacer_reserve_object_instance_name(PacerRti rti, const char *name);

// Gives up a reserved name.
PacerStatus pacer_release_object_instance_name(PacerRti rti, const char *name);

// Reserves all of `names`, or none.
PacerStatus pacer_reserve_multiple_object_instance_name(PacerRti rti, PacerTexts names);

// Gives up reserved names.
PacerStatus pacer_release_multiple_object_instance_name(PacerRti rti, PacerTexts names);

// Registers an instance, and owns the attributes that this federate publishes.
PacerStatus pacer_register_object_instance(PacerRti rti,
                                           PacerObjectClassHandle object_class,
                                           PacerObjectInstanceHandle *object);

// Registers an instance under a name that this federate has reserved.
PacerStatus pacer_register_object_instance_with_name(PacerRti rti,
                                                     PacerObjectClassHandle object_class,
                                                     const char *name,
                                                     PacerObjectInstanceHandle *object);

// Sends an interaction of a class that this federate publishes.
PacerStatus pacer_send_interaction(PacerRti rti,
                                   PacerInteractionClassHandle interaction_class,
                                   PacerParameterValues values,
                                   PacerBytes tag,
                                   PacerOptionalTime time,
                                   PacerMessageRetractionHandle *retraction);

// Deletes an instance whose HLAprivilegeToDeleteObject this federate owns.
PacerStatus pacer_delete_object_instance(PacerRti rti,
                                         PacerObjectInstanceHandle object,
                                         PacerBytes tag,
                                         PacerOptionalTime time,
                                         PacerMessageRetractionHandle *retraction);

// Forgets an instance in this federate alone.
PacerStatus pacer_local_delete_object_instance(PacerRti rti, PacerObjectInstanceHandle object);

// Asks the owners for the values of one instance.
PacerStatus pacer_request_attribute_value_update(PacerRti rti,
                                                 PacerObjectInstanceHandle object,
                                                 PacerAttributes attributes,
                                                 PacerBytes tag);

// Asks the owners for the values of all instances of a class.
PacerStatus pacer_request_class_attribute_value_update(PacerRti rti,
                                                       PacerObjectClassHandle object_class,
                                                       PacerAttributes attributes,
                                                       PacerBytes tag);

// Changes the transportation of owned attributes, from the confirming callback on.
PacerStatus pacer_request_attribute_transportation_type_change(PacerRti rti,
                                                               PacerObjectInstanceHandle object,
                                                               PacerAttributes attributes,
                                                               PacerTransportationType transportation);

// Asks for PACER_REPORT_ATTRIBUTE_TRANSPORTATION_TYPE.
PacerStatus pacer_query_attribute_transportation_type(PacerRti rti,
                                                      PacerObjectInstanceHandle object,
                                                      PacerAttributeHandle attribute);

// Changes the transportation of a published class, from the confirming callback on.
PacerStatus pacer_request_interaction_transportation_type_change(PacerRti rti,
                                                                 PacerInteractionClassHandle interaction_class,
                                                                 PacerTransportationType transportation);

// Asks for PACER_REPORT_INTERACTION_TRANSPORTATION_TYPE.
PacerStatus pacer_query_interaction_transportation_type(PacerRti rti,
                                                        PacerFederateHandle federate,
                                                        PacerInteractionClassHandle interaction_class);

// Gives up attributes at once.
PacerStatus pacer_unconditional_attribute_ownership_divestiture(PacerRti rti,
                                                                PacerObjectInstanceHandle object,
                                                                PacerAttributes attributes);

// Offers attributes, and keeps them until somebody wants them and this federate confirms.
PacerStatus pacer_negotiated_attribute_ownership_divestiture(PacerRti rti,
                                                             PacerObjectInstanceHandle object,
                                                             PacerAttributes attributes,
                                                             PacerBytes tag);

// Completes a negotiated divestiture.
PacerStatus pacer_confirm_divestiture(PacerRti rti,
                                      PacerObjectInstanceHandle object,
                                      PacerAttributes attributes,
                                      PacerBytes tag);

// Takes unowned attributes, and asks the owners for the rest.
PacerStatus pacer_attribute_ownership_acquisition(PacerRti rti,
                                                  PacerObjectInstanceHandle object,
                                                  PacerAttributes attributes,
                                                  PacerBytes tag);

// Takes those of the attributes that are unowned or on offer.
PacerStatus pacer_attribute_ownership_acquisition_if_available(PacerRti rti,
                                                               PacerObjectInstanceHandle object,
                                                               PacerAttributes attributes);

// Turns down all who want the attributes.
PacerStatus pacer_attribute_ownership_release_denied(PacerRti rti,
                                                     PacerObjectInstanceHandle object,
                                                     PacerAttributes attributes);

// Hands over those of the attributes that somebody wants.
PacerStatus pacer_attribute_ownership_divestiture_if_wanted(PacerRti rti,
                                                            PacerObjectInstanceHandle object,
                                                            PacerAttributes attributes,
                                                            PacerAttributes *divested);

// Withdraws an offer.
PacerStatus pacer_cancel_negotiated_attribute_ownership_divestiture(PacerRti rti,
                                                                    PacerObjectInstanceHandle object,
                                                                    PacerAttributes attributes);

// Withdraws a request for attributes.
PacerStatus pacer_cancel_attribute_ownership_acquisition(PacerRti rti,
                                                         PacerObjectInstanceHandle object,
                                                         PacerAttributes attributes);

// Asks, for a callback, who owns an attribute.
PacerStatus pacer_query_attribute_ownership(PacerRti rti,
                                            PacerObjectInstanceHandle object,
                                            PacerAttributeHandle attribute);

// Whether this federate owns an attribute.
PacerStatus pacer_is_attribute_owned_by_federate(PacerRti rti,
                                                 PacerObjectInstanceHandle object,
                                                 PacerAttributeHandle attribute,
                                                 bool *is_owned);

// Starts to send in time stamp order, and to hold the constrained back.
PacerStatus pacer_enable_time_regulation(PacerRti rti, PacerInterval lookahead);

// Stops holding the constrained back.
PacerStatus pacer_disable_time_regulation(PacerRti rti);

// Starts to receive in time stamp order.
PacerStatus pacer_enable_time_constrained(PacerRti rti);

// Stops waiting for the regulators.
PacerStatus pacer_disable_time_constrained(PacerRti rti);

// Asks for `time`. All messages up to and at it are delivered before the grant.
PacerStatus pacer_time_advance_request(PacerRti rti, PacerTime time);

// Asks for `time`. Messages at exactly that time may still come after the grant.
PacerStatus pacer_time_advance_request_available(PacerRti rti, PacerTime time);

// Asks for the stamp of the next message, or for `time` if that is earlier.
PacerStatus pacer_next_message_request(PacerRti rti, PacerTime time);

// As pacer_next_message_request, but messages at the granted time may still come.
PacerStatus pacer_next_message_request_available(PacerRti rti, PacerTime time);

// Asks for every queued message, and for as much of `time` as is safe.
PacerStatus pacer_flush_queue_request(PacerRti rti, PacerTime time);

// Lets messages in receive order come while a constrained federate is not advancing.
PacerStatus pacer_enable_asynchronous_delivery(PacerRti rti);

// Undoes pacer_enable_asynchronous_delivery.
PacerStatus pacer_disable_asynchronous_delivery(PacerRti rti);

// The lowest stamp that another regulator may still send, if there is one.
PacerStatus pacer_query_galt(PacerRti rti, PacerOptionalTime *time);

// This federate's logical time.
PacerStatus pacer_query_logical_time(PacerRti rti, PacerTime *time);

// The lowest stamp that this federate may still receive in order, if there is one.
PacerStatus pacer_query_lits(PacerRti rti, PacerOptionalTime *time);

// Changes the lookahead. An increase counts at once, a decrease as time advances.
PacerStatus pacer_modify_lookahead(PacerRti rti, PacerInterval lookahead);

// The lookahead in effect.
PacerStatus pacer_query_lookahead(PacerRti rti, PacerInterval *lookahead);

// Takes back a message that was sent in time stamp order.
PacerStatus pacer_retract(PacerRti rti, PacerMessageRetractionHandle retraction);

// Changes the order in which this federate sends owned attributes.
PacerStatus pacer_change_attribute_order_type(PacerRti rti,
                                              PacerObjectInstanceHandle object,
                                              PacerAttributes attributes,
                                              PacerOrderType order);

// Changes the order in which this federate sends a published class.
PacerStatus pacer_change_interaction_order_type(PacerRti rti,
                                                PacerInteractionClassHandle interaction_class,
                                                PacerOrderType order);

// Creates a region. It can be used once all its ranges are set and committed.
PacerStatus pacer_create_region(PacerRti rti,
                                PacerDimensions dimensions,
                                PacerRegionHandle *region);

// Makes the changes to regions count.
PacerStatus pacer_commit_region_modifications(PacerRti rti, PacerRegions regions);

// Deletes a region that is no longer used.
PacerStatus pacer_delete_region(PacerRti rti, PacerRegionHandle region);

// Registers an instance whose attributes are updated with regions.
PacerStatus pacer_register_object_instance_with_regions(PacerRti rti,
                                                        PacerObjectClassHandle object_class,
                                                        PacerAttributeRegionPairs pairs,
                                                        PacerOptionalText name,
                                                        PacerObjectInstanceHandle *object);

// Adds update regions to attributes.
PacerStatus pacer_associate_regions_for_updates(PacerRti rti,
                                                PacerObjectInstanceHandle object,
                                                PacerAttributeRegionPairs pairs);

// Takes update regions away from attributes.
PacerStatus pacer_unassociate_regions_for_updates(PacerRti rti,
                                                  PacerObjectInstanceHandle object,
                                                  PacerAttributeRegionPairs pairs);

// Subscribes to attributes within regions.
PacerStatus pacer_subscribe_object_class_attributes_with_regions(PacerRti rti,
                                                                 PacerObjectClassHandle object_class,
                                                                 PacerAttributeRegionPairs pairs,
                                                                 bool is_active,
                                                                 PacerOptionalText rate);

// Ends subscriptions to attributes within regions.
PacerStatus pacer_unsubscribe_object_class_attributes_with_regions(PacerRti rti,
                                                                   PacerObjectClassHandle object_class,
                                                                   PacerAttributeRegionPairs pairs);

// Subscribes to an interaction class within regions.
PacerStatus pacer_subscribe_interaction_class_with_regions(PacerRti rti,
                                                           PacerInteractionClassHandle interaction_class,
                                                           PacerRegions regions,
                                                           bool is_active);

// Ends a subscription to an interaction class within regions.
PacerStatus pacer_unsubscribe_interaction_class_with_regions(PacerRti rti,
                                                             PacerInteractionClassHandle interaction_class,
                                                             PacerRegions regions);

// Sends an interaction to the subscribers whose regions overlap one of these.
PacerStatus pacer_send_interaction_with_regions(PacerRti rti,
                                                PacerInteractionClassHandle interaction_class,
                                                PacerParameterValues values,
                                                PacerRegions regions,
                                                PacerBytes tag,
                                                PacerOptionalTime time,
                                                PacerMessageRetractionHandle *retraction);

// Asks for the values of the attributes whose update regions overlap these.
PacerStatus pacer_request_attribute_value_update_with_regions(PacerRti rti,
                                                              PacerObjectClassHandle object_class,
                                                              PacerAttributeRegionPairs pairs,
                                                              PacerBytes tag);

// What the RTI does with this federate's objects if it is lost.
PacerStatus pacer_get_automatic_resign_directive(PacerRti rti, PacerResignAction *action);

// Sets what the RTI does with this federate's objects if it is lost.
PacerStatus pacer_set_automatic_resign_directive(PacerRti rti, PacerResignAction action);

// The joined federate with this name.
PacerStatus pacer_get_federate_handle(PacerRti rti,
                                      const char *name,
                                      PacerFederateHandle *federate);

// The name of a joined federate.
PacerStatus pacer_get_federate_name(PacerRti rti, PacerFederateHandle federate, char **name);

// The class with this full name, with or without the root, or with this unique leaf name.
PacerStatus pacer_get_object_class_handle(PacerRti rti,
                                          const char *name,
                                          PacerObjectClassHandle *object_class);

// The full name of an object class.
PacerStatus pacer_get_object_class_name(PacerRti rti,
                                        PacerObjectClassHandle object_class,
                                        char **name);

// The class by which this federate knows an instance.
PacerStatus pacer_get_known_object_class_handle(PacerRti rti,
                                                PacerObjectInstanceHandle object,
                                                PacerObjectClassHandle *object_class);

// The known instance with this name.
PacerStatus pacer_get_object_instance_handle(PacerRti rti,
                                             const char *name,
                                             PacerObjectInstanceHandle *object);

// The name of a known instance.
PacerStatus pacer_get_object_instance_name(PacerRti rti,
                                           PacerObjectInstanceHandle object,
                                           char **name);

// The attribute with this name that a class declares or inherits.
PacerStatus pacer_get_attribute_handle(PacerRti rti,
                                       PacerObjectClassHandle object_class,
                                       const char *name,
                                       PacerAttributeHandle *attribute);

// The name of an attribute.
PacerStatus pacer_get_attribute_name(PacerRti rti,
                                     PacerObjectClassHandle object_class,
                                     PacerAttributeHandle attribute,
                                     char **name);

// The update rate with this name. The full rate is 0.
PacerStatus pacer_get_update_rate_value(PacerRti rti, const char *name, double *hertz);

// The highest rate at which anybody subscribes to an attribute. The full rate is 0.
PacerStatus pacer_get_update_rate_value_for_attribute(PacerRti rti,
                                                      PacerObjectInstanceHandle object,
                                                      PacerAttributeHandle attribute,
                                                      double *hertz);

// The class with this full name, with or without the root, or with this unique leaf name.
PacerStatus pacer_get_interaction_class_handle(PacerRti rti,
                                               const char *name,
                                               PacerInteractionClassHandle *interaction_class);

// The full name of an interaction class.
PacerStatus pacer_get_interaction_class_name(PacerRti rti,
                                             PacerInteractionClassHandle interaction_class,
                                             char **name);

// The parameter with this name that a class declares or inherits.
PacerStatus pacer_get_parameter_handle(PacerRti rti,
                                       PacerInteractionClassHandle interaction_class,
                                       const char *name,
                                       PacerParameterHandle *parameter);

// The name of a parameter.
PacerStatus pacer_get_parameter_name(PacerRti rti,
                                     PacerInteractionClassHandle interaction_class,
                                     PacerParameterHandle parameter,
                                     char **name);

// The order with this name.
PacerStatus pacer_get_order_type(PacerRti rti, const char *name, PacerOrderType *order);

// The name of an order.
PacerStatus pacer_get_order_name(PacerRti rti, PacerOrderType order, char **name);

// The transportation with this name.
PacerStatus pacer_get_transportation_type(PacerRti rti,
                                          const char *name,
                                          PacerTransportationType *transportation);

// The name of a transportation.
PacerStatus pacer_get_transportation_name(PacerRti rti,
                                          PacerTransportationType transportation,
                                          char **name);

// The dimensions that regions for an attribute can have.
PacerStatus pacer_get_available_dimensions_for_class_attribute(PacerRti rti,
                                                               PacerObjectClassHandle object_class,
                                                               PacerAttributeHandle attribute,
                                                               PacerDimensions *dimensions);

// The dimensions that regions for an interaction class can have.
PacerStatus pacer_get_available_dimensions_for_interaction_class(PacerRti rti,
                                                                 PacerInteractionClassHandle interaction_class,
                                                                 PacerDimensions *dimensions);

// The dimension with this name.
PacerStatus pacer_get_dimension_handle(PacerRti rti,
                                       const char *name,
                                       PacerDimensionHandle *dimension);

// The name of a dimension.
PacerStatus pacer_get_dimension_name(PacerRti rti, PacerDimensionHandle dimension, char **name);

// The first coordinate beyond a dimension.
PacerStatus pacer_get_dimension_upper_bound(PacerRti rti,
                                            PacerDimensionHandle dimension,
                                            uint64_t *bound);

// The dimensions of a region.
PacerStatus pacer_get_dimension_handle_set(PacerRti rti,
                                           PacerRegionHandle region,
                                           PacerDimensions *dimensions);

// A region's range, with this federate's uncommitted changes.
PacerStatus pacer_get_range_bounds(PacerRti rti,
                                   PacerRegionHandle region,
                                   PacerDimensionHandle dimension,
                                   PacerRangeBounds *bounds);

// Changes a region's range, as of the next commit.
PacerStatus pacer_set_range_bounds(PacerRti rti,
                                   PacerRegionHandle region,
                                   PacerDimensionHandle dimension,
                                   PacerRangeBounds bounds);

// A federate's coordinate in the dimension HLAfederate.
PacerStatus pacer_normalize_federate_handle(PacerRti rti,
                                            PacerFederateHandle federate,
                                            uint64_t *coordinate);

// A group's coordinate in the dimension HLAserviceGroup.
PacerStatus pacer_normalize_service_group(PacerRti rti,
                                          PacerServiceGroup group,
                                          uint64_t *coordinate);

// Turns advisories on. Only changes from now on are reported.
PacerStatus pacer_enable_advisory_switch(PacerRti rti, PacerAdvisorySwitch advisory);

// Turns advisories off.
PacerStatus pacer_disable_advisory_switch(PacerRti rti, PacerAdvisorySwitch advisory);

// The federation's implementation of logical time.
PacerStatus pacer_get_time_type(PacerRti rti, PacerTimeType *time_type);

// Treats a federate as lost, and tells all the reason. This is not a standard service.
PacerStatus pacer_expel_federate(PacerRti rti, PacerFederateHandle federate, const char *reason);

// Stores this federate's own state in the save. Call it on PACER_INITIATE_FEDERATE_SAVE. This is
// not a standard service.
PacerStatus pacer_store_federate_state(PacerRti rti, PacerBytes state);

// What this federate stored in the save, which is empty if it stored nothing. Call it on
// PACER_FEDERATION_RESTORED. The bytes stay the RTI's, and last until the handler returns. This
// is not a standard service.
PacerStatus pacer_get_restored_federate_state(PacerRti rti, PacerBytes *state);

// Gives every member PACER_POSTED. This is not a standard service.
PacerStatus pacer_post(PacerRti rti, const char *topic, const char *text);

// Sets aside `count` buffers of `size` bytes each in shared memory, for pacer_loan.
PacerStatus pacer_reserve_loans(PacerRti rti, size_t count, size_t size);

// Lends a buffer for one large value, which its recipients read without a copy. It never
// waits: the loan's `data` is NULL if recipients still have all that are large enough.
PacerStatus pacer_loan(PacerRti rti, size_t size, PacerLoan *loan);

// Gives back a loan that was not sent.
PacerStatus pacer_return_loan(PacerRti rti, PacerLoan loan);

// As pacer_update_attribute_values, with `loan` as the value of one more attribute.
PacerStatus pacer_update_attribute_values_with_loan(PacerRti rti,
                                                    PacerObjectInstanceHandle object,
                                                    PacerAttributeValues values,
                                                    PacerAttributeHandle attribute,
                                                    PacerLoan loan,
                                                    PacerBytes tag,
                                                    PacerOptionalTime time,
                                                    PacerMessageRetractionHandle *retraction);

// As pacer_send_interaction, with `loan` as the value of one more parameter.
PacerStatus pacer_send_interaction_with_loan(PacerRti rti,
                                             PacerInteractionClassHandle interaction_class,
                                             PacerParameterValues values,
                                             PacerParameterHandle parameter,
                                             PacerLoan loan,
                                             PacerBytes tag,
                                             PacerOptionalTime time,
                                             PacerMessageRetractionHandle *retraction);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
