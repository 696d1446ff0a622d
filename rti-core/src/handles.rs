//! The handles that a federation hands out. None is zero, and none is used twice.

use pacer_fom::handle;

handle!(
    /// A joined federate.
    FederateHandle(u32)
);
handle!(
    /// An object instance.
    ObjectInstanceHandle(u64)
);
handle!(
    /// A region.
    RegionHandle(u64)
);
handle!(
    /// A message that was sent in time stamp order.
    MessageRetractionHandle(u64)
);

impl FederateHandle {
    /// The RTI itself, as the owner of the management objects.
    pub const RTI: Self = Self(u32::MAX);
}

impl MessageRetractionHandle {
    const SERIAL_BITS: u32 = 48;

    #[inline]
    pub(crate) fn new(sender: FederateHandle, serial: u64) -> Self {
        Self(u64::from(sender.0) << Self::SERIAL_BITS | serial)
    }

    /// The message's number among those of `sender`, if it is one of them.
    pub(crate) fn serial(self, sender: FederateHandle) -> Option<u64> {
        let serial = self.0 & ((1 << Self::SERIAL_BITS) - 1);
        (Self::new(sender, serial) == self).then_some(serial)
    }
}
