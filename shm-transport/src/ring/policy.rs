//! What a sender does about a reader that falls behind.

/// What a sender keeps for a reader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReaderKind {
    /// Every message that is sent as owed.
    #[default]
    Reliable,
    /// Nothing. The reader counts the messages that it misses.
    Lossy,
    /// Every message, except those that a paced sender finds obsolete.
    Skipping,
    /// Every message, unless a paced sender has no space for it.
    Recording,
}

impl ReaderKind {
    /// The kind whose discriminant is in the low two bits of `word`.
    pub fn from_bits(word: u64) -> Self {
        [Self::Reliable, Self::Lossy, Self::Skipping, Self::Recording][word as usize & 3]
    }

    /// Whether the reader polls, and copies loaned buffers. It then costs a sender no system call.
    pub(crate) fn is_observer(self) -> bool {
        matches!(self, Self::Lossy | Self::Recording)
    }
}

/// Whether a sender can wait for its readers, and whether its space is limited to its ring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SendMode {
    /// It waits.
    #[default]
    Unpaced,
    /// It never waits, and has overflow queues only for [`ReaderKind::Skipping`].
    PacedFixed,
    /// It never waits, and has overflow queues for all readers but [`ReaderKind::Lossy`].
    PacedGrowing,
    /// It waits, except for [`ReaderKind::Skipping`], for which it has overflow queues.
    UnpacedSkipping,
}

impl SendMode {
    /// The mode whose discriminant is `word`, or `Unpaced` if there is none.
    pub fn from_word(word: u64) -> Self {
        match word {
            1 => Self::PacedFixed,
            2 => Self::PacedGrowing,
            3 => Self::UnpacedSkipping,
            _ => Self::Unpaced,
        }
    }

    /// Whether the sender has deadlines.
    #[inline]
    pub fn is_paced(self) -> bool {
        matches!(self, Self::PacedFixed | Self::PacedGrowing)
    }
}

/// What happens to the unread, owed messages of a reader that is half a ring behind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LagPolicy {
    /// They stay in the ring, and block the sender once it is full.
    Block,
    /// They move to an overflow queue.
    Overflow,
    Discard,
}

impl LagPolicy {
    pub fn new(mode: SendMode, kind: ReaderKind) -> Self {
        match (mode, kind) {
            (_, ReaderKind::Lossy) | (SendMode::PacedFixed, ReaderKind::Recording) => Self::Discard,
            (SendMode::Unpaced, _) => Self::Block,
            (SendMode::PacedGrowing, _) | (_, ReaderKind::Skipping) => Self::Overflow,
            _ => Self::Block,
        }
    }
}
