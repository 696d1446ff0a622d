//! The services of a connection: those that need no membership, or change it.

use crate::connection::Connection;
use crate::status::{Failure, Result};
use crate::types::*;
use pacer_rti::{Creation, Evoker, Exception, Federate, FrameLoop, Joining, ObjectModel, Source};
use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

services! { with_connection:
    /// Creates a federation from FOM modules, each a path or a file URL. `time_type` is
    /// "HLAinteger64Time" or, by default, "HLAfloat64Time". `mim` replaces the standard MIM.
    create_federation_execution(
        federation: *const c_char, modules: Texts, mim: OptionalText, time_type: OptionalText
    ) = |connection| connection.create(federation, &modules, mim, time_type.unwrap_or_default());
    /// Destroys a federation that has no members.
    destroy_federation_execution(federation: *const c_char)
        = |connection| connection.rti.destroy_federation_execution(federation);
    /// Asks for PACER_REPORT_FEDERATION_EXECUTIONS.
    list_federation_executions() = |connection| {
        let listing = connection.rti.list_federation_executions();
        listing.map(|listing| connection.listings.push_back(listing))
    };
    /// Lets callbacks be delivered again.
    enable_callbacks() = |connection| connection.switch_callbacks(true);
    /// Holds callbacks back, without dropping any.
    disable_callbacks() = |connection| connection.switch_callbacks(false);
    /// Gives pacer_next_frame a step, such as "1ms" or "120Hz". A rig's federates need none.
    set_frame_step(step: *const c_char);
    /// Tells the frame loop that this federate keeps nothing from one frame to the next, so a
    /// restore has nothing to put back. Outside a rig, call pacer_set_frame_step first.
    declare_stateless() = |connection| connection.get_frame_loop().map(FrameLoop::declare_stateless);
    /// Tells the frame loop that the handler saves and restores this federate's state. Outside a
    /// rig, call pacer_set_frame_step first.
    declare_save_handler() = |connection| connection.get_frame_loop().map(FrameLoop::declare_save_handler);
}

pub mod membership {
    use super::*;

    services! { outside_callbacks:
        /// Joins a federation, and adds `modules` to it. Without a `name` the RTI chooses one: under
        /// `pacer run`, the name in the rig file.
        join_federation_execution(
            name: OptionalText, federate_type: *const c_char, federation: *const c_char, modules: Texts
        ) -> federate: FederateHandle = |connection| connection.join(|rti| {
            let (name, federate_type) = (name.map(Into::into), federate_type.into());
            let joining = Joining { name, federate_type, modules: read(&modules)?, ..Joining::default() };
            rti.join_federation_execution_with(federation, joining)
        });
        /// Joins the rig that started this process: $PACER_FEDERATION, as $PACER_FEDERATE.
        join_rig() = |connection| connection.join(|_| Federate::join_rig()).map(drop);
        /// Leaves the federation. The connection stays, and can join again.
        resign_federation_execution(action: ResignAction) = |connection| {
            connection.services()?.resign_federation_execution(action).map(|()| connection.leave())
        };
    }
}

/// Reads FOM modules by their paths or file URLs.
fn read(designators: &[&str]) -> pacer_rti::Result<Vec<Source>> {
    let read_one = |designator: &&str| {
        let path = match designator.strip_prefix("file:") {
            Some(url) => {
                let local = url.strip_prefix("//localhost/").map(|_| &url["//localhost".len()..]);
                percent_encoding::percent_decode_str(
                    local.or(url.strip_prefix("//")).unwrap_or(url),
                )
                .collect()
            }
            None => designator.as_bytes().to_vec(),
        };
        Ok(Source::read(OsStr::from_bytes(&path))?)
    };
    designators.iter().map(read_one).collect()
}

fn read_mim(designator: &str) -> Result<Vec<Source>> {
    if designator == "HLAstandardMIM" {
        let cause = "HLAstandardMIM is what a federation gets without naming a MIM";
        return Err(Failure::new(Exception::DesignatorIsHLAstandardMIM, cause));
    }
    let checked = read(&[designator]).and_then(|mim| Ok(ObjectModel::load(&mim).map(|_| mim)?));
    checked.map_err(|error| match error.exception() {
        Exception::CouldNotOpenFDD => Failure::new(Exception::CouldNotOpenMIM, error.cause()),
        _ => Failure::new(Exception::ErrorReadingMIM, error.cause()),
    })
}

impl Connection {
    fn create(
        &self,
        name: &str,
        modules: &[&str],
        mim: Option<&str>,
        time_type: &str,
    ) -> Result<()> {
        let time_type = pacer_rti::TimeType::from_name(time_type)?;
        let mut sources = mim.map(read_mim).transpose()?.unwrap_or_default();
        sources.extend(read(modules)?);
        let model = ObjectModel::load(&sources).map_err(pacer_rti::Error::from)?;
        Ok(self.rti.create_federation_execution_with(name, &Creation::new(model, time_type))?)
    }

    fn join(
        &mut self,
        join: impl FnOnce(&pacer_rti::Rti) -> pacer_rti::Result<Federate>,
    ) -> Result<pacer_rti::FederateHandle> {
        if self.is_joined() {
            let cause = format!("it has joined {:?}", self.services()?.federation_name());
            return Err(Failure::new(Exception::FederateAlreadyExecutionMember, cause));
        }
        self.leave();
        let mut federate = join(&self.rti)?;
        self.handle.bind_to_this_process();
        if self.handle.is_immediate() {
            Evoker::share(&federate);
        }
        if !self.are_callbacks_enabled {
            federate.disable_callbacks()?;
        }
        Ok(self.federate.insert(federate).federate_handle())
    }

    /// The standard lets a connection do this before it joins.
    fn switch_callbacks(&mut self, are_enabled: bool) -> Result<()> {
        match (self.is_joined(), are_enabled) {
            (true, true) => self.services()?.enable_callbacks()?,
            (true, false) => self.services()?.disable_callbacks()?,
            (false, _) => {}
        }
        self.are_callbacks_enabled = are_enabled;
        Ok(())
    }

    /// The frame loop, which is created with the rig's step if there is none yet.
    fn get_frame_loop(&mut self) -> Result<&mut FrameLoop> {
        let frames = match self.frames.take() {
            Some(frames) => frames,
            None => FrameLoop::new(self.services()?)?,
        };
        Ok(self.frames.insert(frames))
    }

    fn set_frame_step(&mut self, step: &str) -> Result<()> {
        let step = step.parse().map_err(|cause| Failure::invalid(cause).about("step"))?;
        if self.frames.is_some() {
            return Err(Failure::invalid("the frame loop already has its step"));
        }
        self.frames = Some(FrameLoop::with_step(self.services()?, step));
        Ok(())
    }
}
