//! A session's calls: those that connect, create and join are here, and the rest in `calls`.

mod callbacks;
mod calls;
mod joined;
mod values;

use crate::frame::{Number, invalid, kind};
use crate::outbox::Outbox;
use crate::protobuf::{Field, Set, envelope};
use crate::{Config, limits, local_users};
use calls::response;
use joined::Joined;
use pacer_rti::*;
use std::io;
use std::net::TcpStream;
use std::sync::Arc;
use subtle::ConstantTimeEq;
use values::{read_mim, read_modules};

const LAST_CONNECT: u32 = 4;
const RESIGN: u32 = 19;

/// What one session has on this machine.
pub(crate) struct Remote {
    config: Arc<Config>,
    outbox: Arc<Outbox>,
    // Dropped before the connection to the RTI.
    joined: Option<Joined>,
    rti: Option<Rti>,
    /// The federations that it has created. Each takes shared memory until it disconnects.
    created: Vec<String>,
}

/// Queues the response to message `number`, which was `call`. Exceptions get their names of HLA 4.
fn answer(outbox: &Outbox, number: Number, call: u32, result: Result<Vec<u8>>) {
    let response = result.unwrap_or_else(|error| {
        let name = match error.exception() {
            Exception::CouldNotOpenFDD => "CouldNotOpenFOM",
            Exception::ErrorReadingFDD => "ErrorReadingFOM",
            Exception::InconsistentFDD => "InconsistentFOM",
            Exception::InvalidTransportationType => "InvalidTransportationTypeHandle",
            Exception::ObjectInstanceNotKnown if call == calls::NORMALIZE_INSTANCE => {
                "InvalidObjectInstanceHandle"
            }
            Exception::FederateServiceInvocationsAreBeingReportedViaMOM
                if call == calls::SET_SERVICE_REPORTING =>
            {
                "ReportServiceInvocationsAreSubscribed"
            }
            same => same.name(),
        };
        envelope(1, &[&name, &error.cause()])
    });
    outbox.queue(kind::HLA_CALL_RESPONSE, Some(number), response);
}

fn refusal<T>(exception: Exception, cause: &str) -> Result<T> {
    Err(Error::new(exception, cause))
}

impl Remote {
    pub fn new(config: Arc<Config>, outbox: Arc<Outbox>) -> Self {
        Self { config, outbox, joined: None, rti: None, created: Vec::new() }
    }

    pub fn is_connected(&self) -> bool {
        self.rti.is_some()
    }

    /// Disconnects. A federate that is still joined is lost.
    pub fn close(&mut self, reason: &str) {
        self.joined.take().inspect(|joined| joined.expel(reason));
        self.rti = None;
        self.created.clear();
    }

    /// Disconnects, and tells the client, which would otherwise try to resume.
    pub fn dismiss(&mut self, reason: &str) {
        match &self.joined {
            Some(joined) => joined.report_loss(reason),
            None if self.is_connected() => self.outbox.queue_callback(callbacks::lost(reason)),
            None => {}
        }
        self.close(reason);
    }

    /// Queues the response to the `CallRequest` in message `number`. An error ends the session.
    pub fn call(&mut self, number: Number, request: &[u8], socket: &TcpStream) -> io::Result<()> {
        if self.joined.as_ref().is_some_and(Joined::is_lost) {
            self.close("its connection to the federation was lost");
        }
        let (call, result) = match (Field::of(request).chosen(), &self.joined) {
            (Ok((call, m)), Some(joined)) if call > RESIGN => {
                joined.call(number, call, m);
                return Ok(());
            }
            (Ok((call @ 1..=LAST_CONNECT, m)), _)
                if let Err(cause) = self.authorize(call, m, socket) =>
            {
                answer(&self.outbox, number, call, Ok(envelope(1, &[&"Unauthorized", &cause])));
                return Err(invalid(cause));
            }
            (Ok((call, m)), _) => (call, self.perform(call, m)),
            (Err(malformed), _) => (0, Err(malformed)),
        };
        answer(&self.outbox, number, call, result);
        Ok(())
    }

    /// Fails with the reason why the client at the other end of `socket` may not connect.
    fn authorize(
        &self,
        call: u32,
        fields: Field<'_>,
        socket: &TcpStream,
    ) -> std::result::Result<(), String> {
        let Config { guard, listen, .. } = &*self.config;
        if guard.requires_local_user(*listen) {
            let remedy = "other users need the rig's `group` or the server's `password_file`";
            let authorization = local_users::authorize_peer(socket, guard.group);
            return authorization.map_err(|cause| format!("{cause}; {remedy}"));
        }
        match self.is_password_correct(call, fields) {
            Ok(true) => Ok(()),
            _ => Err("this server needs its password, as an HLAplainTextPassword".into()),
        }
    }

    fn is_password_correct(&self, call: u32, m: Field<'_>) -> Result<bool> {
        let Some(password) = &self.config.guard.password else { return Ok(true) };
        let (kind, given): (&str, &[u8]) = match call {
            2 => m.get(1)?,
            4 => m.get(2)?,
            _ => return Ok(false),
        };
        let count = (password.encode_utf16().count() as u32).to_be_bytes();
        let expected: Vec<u8> =
            count.into_iter().chain(password.encode_utf16().flat_map(u16::to_be_bytes)).collect();
        Ok(kind == "HLAplainTextPassword" && given.ct_eq(&expected).into())
    }

    fn perform(&mut self, call: u32, m: Field<'_>) -> Result<Vec<u8>> {
        let modules = |number| read_modules(m.get(number)?);
        match call {
            1..=LAST_CONNECT if self.is_connected() => {
                return refusal(Exception::AlreadyConnected, "this session is connected");
            }
            1..=LAST_CONNECT => {
                self.rti = Some(Rti::connect_with(self.config.rti.clone()));
                return Ok(response(call, (false, false)));
            }
            5 if self.joined.is_some() => {
                return refusal(Exception::FederateIsExecutionMember, "resign first");
            }
            5 => self.close("it has disconnected"),
            _ if !self.is_connected() => return refusal(Exception::NotConnected, "connect first"),
            6 | 7 => self.create(m.get(1)?, vec![m.get(2)?], m.get(3)?)?,
            8 | 9 => self.create(m.get(1)?, modules(2)?, m.get(3)?)?,
            10 | 11 => self.create(
                m.get(1)?,
                [vec![read_mim(m.get(3)?)?], modules(2)?].concat(),
                m.get(4)?,
            )?,
            12 => self.destroy(m.get(1)?)?,
            13 => self.list()?,
            14 => self.list_members(m.get(1)?)?,
            15 | 16 => {
                return Ok(response(call, self.join(None, m.get(1)?, m.get(2)?, modules(3)?)?));
            }
            17 | 18 => {
                return Ok(response(
                    call,
                    self.join(Some(m.get(1)?), m.get(2)?, m.get(3)?, modules(4)?)?,
                ));
            }
            _ => {
                let Some(joined) = &self.joined else {
                    return refusal(Exception::FederateNotExecutionMember, "join first");
                };
                joined.resign(m.get(1)?)?;
                self.joined = None;
            }
        }
        Ok(response(call, ()))
    }

    fn serves(&self, federation: &str) -> bool {
        self.config.federation.as_ref().is_none_or(|only| only == federation)
    }

    fn rti_for(&self, federation: &str) -> Result<&Rti> {
        let unserved = || {
            Error::new(
                Exception::FederationExecutionDoesNotExist,
                format_args!("this server does not serve {federation:?}"),
            )
        };
        self.rti.as_ref().filter(|_| self.serves(federation)).ok_or_else(unserved)
    }

    fn create(&mut self, federation: &str, modules: Vec<Source>, time_type: &str) -> Result<()> {
        let rti = self
            .rti_for(federation)
            .map_err(|unserved| Error::new(Exception::RTIinternalError, unserved.cause()))?;
        if self.created.len() >= limits::FEDERATIONS {
            let cause = format!("this session has created {} federations", limits::FEDERATIONS);
            return refusal(Exception::RTIinternalError, &cause);
        }
        let creation = Creation::new(ObjectModel::load(&modules)?, TimeType::from_name(time_type)?);
        rti.create_federation_execution_with(federation, &creation)?;
        self.created.retain(|name| name != federation);
        self.created.push(federation.into());
        Ok(())
    }

    fn destroy(&mut self, federation: &str) -> Result<()> {
        self.rti_for(federation)?.destroy_federation_execution(federation)?;
        self.created.retain(|name| name != federation);
        Ok(())
    }

    fn list(&self) -> Result<()> {
        let all =
            self.rti.as_ref().map(Rti::list_federation_executions).transpose()?.unwrap_or_default();
        let served = all
            .iter()
            .filter(|(name, _)| self.serves(name))
            .map(|(name, time_type)| (name, time_type.name()));
        self.outbox.queue_callback(envelope(2, &[&Set(served)]));
        Ok(())
    }

    fn list_members(&self, federation: &str) -> Result<()> {
        let observer = Joining { role: Role::Observer, ..Joining::default() };
        let report = match self
            .rti_for(federation)
            .and_then(|rti| rti.join_federation_execution_with(federation, observer))
        {
            Ok(observer) => {
                let members = observer.members().filter(|member| !member.role.is_observer());
                let members: Vec<_> =
                    members.map(|member| (&member.name, &member.federate_type)).collect();
                envelope(3, &[&federation, &Set(members)])
            }
            Err(error) if error.exception() == Exception::FederationExecutionDoesNotExist => {
                envelope(4, &[&federation])
            }
            Err(error) => return Err(error),
        };
        self.outbox.queue_callback(report);
        Ok(())
    }

    fn join(
        &mut self,
        name: Option<&str>,
        federate_type: &str,
        federation: &str,
        modules: Vec<Source>,
    ) -> Result<(FederateHandle, &'static str)> {
        if self.joined.is_some() {
            return refusal(
                Exception::FederateAlreadyExecutionMember,
                "this session has joined a federation",
            );
        }
        let joining = Joining {
            name: name.map(Into::into),
            federate_type: federate_type.into(),
            modules,
            ..Joining::default()
        };
        let federate =
            self.rti_for(federation)?.join_federation_execution_with(federation, joining)?;
        let result = (federate.federate_handle(), federate.time_type().name());
        self.joined = Some(Joined::start(federate, self.outbox.clone())?);
        Ok(result)
    }
}
