//! The kinds of callback.

enumerations! {
    /// Each kind of callback, with the fields of PacerCallback that it sets.
    CallbackKind "" {
        /// `cause`. The federation is over, or this federate was expelled.
        ConnectionLost = 0,
        /// `federations`.
        ReportFederationExecutions = 1,
        /// `label`.
        SynchronizationPointRegistrationSucceeded = 2,
        /// `label`, `point_failure`.
        SynchronizationPointRegistrationFailed = 3,
        /// `label`, `tag`.
        AnnounceSynchronizationPoint = 4,
        /// `label`, and the `federates` that failed.
        FederationSynchronized = 5,
        /// `label`, `time`.
        InitiateFederateSave = 6,
        /// No fields.
        FederationSaved = 7,
        /// `failure`, `cause`.
        FederationNotSaved = 8,
        /// `statuses`.
        FederationSaveStatusResponse = 9,
        /// `label`.
        RequestFederationRestoreSucceeded = 10,
        /// `label`, `cause`.
        RequestFederationRestoreFailed = 11,
        /// No fields.
        FederationRestoreBegun = 12,
        /// `label`, and the `name` and handle (`federate`) after the restore.
        InitiateFederateRestore = 13,
        /// No fields.
        FederationRestored = 14,
        /// `failure`, `cause`.
        FederationNotRestored = 15,
        /// `statuses`.
        FederationRestoreStatusResponse = 16,
        /// `object_class`.
        StartRegistrationForObjectClass = 17,
        /// `object_class`.
        StopRegistrationForObjectClass = 18,
        /// `interaction_class`.
        TurnInteractionsOn = 19,
        /// `interaction_class`.
        TurnInteractionsOff = 20,
        /// `name`.
        ObjectInstanceNameReservationSucceeded = 21,
        /// `name`.
        ObjectInstanceNameReservationFailed = 22,
        /// `names`.
        MultipleObjectInstanceNameReservationSucceeded = 23,
        /// `names`.
        MultipleObjectInstanceNameReservationFailed = 24,
        /// `object`, `object_class`, `name`, and the `federate` that registered it.
        DiscoverObjectInstance = 25,
        /// `object`, `object_class`, `values`, and the fields of a message.
        ReflectAttributeValues = 26,
        /// `interaction_class`, `parameters`, and the fields of a message.
        ReceiveInteraction = 27,
        /// `object`, and the fields of a message.
        RemoveObjectInstance = 28,
        /// `object`, `attributes`.
        AttributesInScope = 29,
        /// `object`, `attributes`.
        AttributesOutOfScope = 30,
        /// `object`, `attributes`, `tag`.
        ProvideAttributeValueUpdate = 31,
        /// `object`, `attributes`, and the `name` of an update rate, or NULL.
        TurnUpdatesOnForObjectInstance = 32,
        /// `object`, `attributes`.
        TurnUpdatesOffForObjectInstance = 33,
        /// `object`, `attributes`, `transportation`.
        ConfirmAttributeTransportationTypeChange = 34,
        /// `object`, `attribute`, `transportation`.
        ReportAttributeTransportationType = 35,
        /// `interaction_class`, `transportation`.
        ConfirmInteractionTransportationTypeChange = 36,
        /// `federate`, `interaction_class`, `transportation`.
        ReportInteractionTransportationType = 37,
        /// `object`, `attributes`, `tag`.
        RequestAttributeOwnershipAssumption = 38,
        /// `object`, `attributes`.
        RequestDivestitureConfirmation = 39,
        /// `object`, `attributes`, `tag`.
        AttributeOwnershipAcquisitionNotification = 40,
        /// `object`, `attributes`.
        AttributeOwnershipUnavailable = 41,
        /// `object`, `attributes`, `tag`.
        RequestAttributeOwnershipRelease = 42,
        /// `object`, `attributes`.
        ConfirmAttributeOwnershipAcquisitionCancellation = 43,
        /// `object`, `attribute`, and the `federate` that owns it.
        InformAttributeOwnership = 44,
        /// `object`, `attribute`.
        AttributeIsNotOwned = 45,
        /// `object`, `attribute`.
        AttributeIsOwnedByRti = 46,
        /// `time`.
        TimeRegulationEnabled = 47,
        /// `time`.
        TimeConstrainedEnabled = 48,
        /// `time`.
        TimeAdvanceGrant = 49,
        /// `retraction`.
        RequestRetraction = 50,
        /// Pacer's own, like all that follow: `federate`, `name`, `cause`.
        FederateLost = 51,
        /// `phase`.
        PhaseChanged = 52,
        /// The topic in `label`, and the text in `cause`.
        Posted = 53,
    }
}
