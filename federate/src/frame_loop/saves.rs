//! A frame loop's reports in a save or a restore.

use super::FrameLoop;
use crate::{Callback, Result, Services};

/// What a callback instructs the federate to do.
#[derive(Clone, Copy)]
pub(super) enum Instruction {
    Save,
    Restore,
}

impl Instruction {
    #[inline]
    pub fn from_callback(callback: &Callback<'_>) -> Option<Self> {
        match callback {
            Callback::InitiateFederateSave { .. } => Some(Self::Save),
            Callback::InitiateFederateRestore { .. } => Some(Self::Restore),
            _ => None,
        }
    }
}

fn format_restore_error(services: &mut Services) -> Result<String> {
    let handle = services.federate_handle();
    Ok(format!(
        "federate {:?} does not save its state, so a restore would rewind its time and not its \
         model; it must handle the save and restore callbacks, or declare itself stateless",
        services.get_federate_name(handle)?
    ))
}

impl FrameLoop {
    /// Declares that the federate keeps nothing from one frame to the next, other than its
    /// [`Signals`](crate::signals::Signals). So a restore has nothing to put back.
    pub fn declare_stateless(&mut self) {
        self.is_restorable = true;
    }

    /// Declares that the handler saves and restores the federate's state. Its part then counts as
    /// complete when it returns from the callback, unless it has reported.
    pub fn declare_save_handler(&mut self) {
        self.is_restorable = true;
    }

    /// Tells the federation when `is_restorable` has changed, which decides the order of a restore.
    #[inline]
    pub(super) fn announce_restorability(&mut self, services: &mut Services) -> Result<()> {
        if self.is_restore_verified != self.is_restorable {
            services.set_restore_verified(self.is_restorable)?;
            self.is_restore_verified = self.is_restorable;
        }
        Ok(())
    }

    /// Reports what the handler has left unreported. A handler that reports handles saves too.
    #[cold]
    pub(super) fn report_outcome(
        &mut self,
        services: &mut Services,
        instruction: Option<Instruction>,
    ) -> Result<()> {
        self.is_restorable |= instruction.is_some() && !services.is_save_or_restore_unanswered();
        match instruction.filter(|_| !self.is_restorable) {
            // The save is marked, so that its restore is refused before any federate loads state.
            Some(Instruction::Save) => {
                let cause = format_restore_error(services)?;
                services.mark_save_unrestorable(cause);
            }
            Some(Instruction::Restore) => {
                let cause = format_restore_error(services)?;
                return services.fail_restore(cause);
            }
            None => {}
        }
        services.complete_save_or_restore()
    }
}
