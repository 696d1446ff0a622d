//! Service and exception reporting.

use super::super::Ambassador;
use super::Duties;
use super::values::{count, flag};
use crate::{Callback, Error, Medium, Result, ServiceGroup};
use serde_json::json;
use std::fmt::{Debug, Write};

/// The text of one argument is cut off after about so many bytes.
const MAX_TEXT: usize = 1024;

/// Calls a service from within itself, and tells the MOM's subscribers of it.
macro_rules! report {
    ($group:ident, $this:ident.$service:ident($($argument:ident),*)) => {
        $this.attend_service($crate::ServiceGroup::$group, stringify!($service), move |this| {
            let supplied = this.depict(&[$((stringify!($argument), &$argument)),*]);
            (supplied, this.$service($($argument),*))
        })
    };
}

/// The first line of a service. It costs one test while the MOM wants nothing of this federate.
macro_rules! reported {
    ($group:ident, $this:ident.$($call:tt)+) => {
        if $this.mom.is_attended {
            return $crate::ambassador::mom::report!($group, $this.$($call)+);
        }
    };
}

pub(in super::super) use {report, reported};

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_TEXT { Err(std::fmt::Error) } else { Ok(()) }
    }
}

fn depiction(value: &dyn Debug) -> String {
    let mut text = Bounded(String::new());
    if write!(text, "{value:?}").is_err() { text.0 + "…" } else { text.0 }
}

/// The standard's name for a service, from its Rust name.
fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| match word {
        "galt" | "lits" => name + &word.to_uppercase(),
        _ => name + &word[..1].to_uppercase() + &word[1..],
    })
}

/// The group of a callback, by the words in its name. None for Pacer's own.
fn group_of(callback: &str) -> Option<ServiceGroup> {
    use ServiceGroup::*;
    let groups: [(&[&str], _); 6] = [
        (&["FederateLost", "FederateJoined", "FederateResigned", "Phase", "Posted"], None),
        (&["Connection", "Synchroniz", "Save", "Restore"], Some(FederationManagement)),
        (&["RegistrationFor", "TurnInteractions"], Some(DeclarationManagement)),
        (&["Own", "Divestiture"], Some(OwnershipManagement)),
        (&["Time", "Retraction"], Some(TimeManagement)),
        (&[""], Some(ObjectManagement)),
    ];
    groups.iter().find(|group| group.0.iter().any(|word| callback.contains(word)))?.1
}

impl<M: Medium> Ambassador<M> {
    /// The arguments of a service as text, if services are reported.
    #[inline(never)]
    pub(in super::super) fn depict(&self, arguments: &[(&str, &dyn Debug)]) -> Vec<String> {
        let reported = arguments.iter().filter(|_| self.mom.duties.reports_services);
        reported.map(|(name, value)| format!("{name}: {}", depiction(value))).collect()
    }

    #[cold]
    #[inline(never)]
    pub(in super::super) fn attend_service<T: Debug>(
        &mut self,
        group: ServiceGroup,
        name: &str,
        call: impl FnOnce(&mut Self) -> (Vec<String>, Result<T>),
    ) -> Result<T> {
        let duties = self.mom.duties;
        let (supplied, result) = self.attend(call);
        self.report_service(duties, group, name, supplied, result.as_ref().map(|value| value as _));
        result
    }

    #[inline(never)]
    fn report_service(
        &mut self,
        duties: Duties,
        group: ServiceGroup,
        name: &str,
        supplied: Vec<String>,
        result: std::result::Result<&dyn Debug, &Error>,
    ) {
        if duties.reports_services {
            self.report_invocation(group, &camel_case(name), supplied, result.map(depiction));
        }
        if let Some(error) = result.err().filter(|_| duties.reports_exceptions) {
            let values =
                json!({ "HLAservice": camel_case(name), "HLAexception": error.to_string() });
            self.report_to_mom(Some(self.me), "HLAreportException", values);
        }
        if group == ServiceGroup::TimeManagement {
            self.show_figures();
        }
    }

    /// Tells the MOM's subscribers what they want to know of a callback that is being delivered.
    pub(in super::super) fn attend_callback(&mut self, callback: &Callback<'_>) {
        self.show_figures();
        if !self.mom.duties.reports_services {
            return;
        }
        let text = depiction(callback);
        let (name, arguments) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
        if let Some(group) = group_of(name) {
            let supplied = arguments.split_terminator('\n').map(|all| all.trim().into()).collect();
            let name = name[..1].to_lowercase() + &name[1..];
            self.report_invocation(group, &name, supplied, Ok(depiction(&())));
        }
    }

    fn report_invocation(
        &mut self,
        group: ServiceGroup,
        service: &str,
        supplied: Vec<String>,
        returned: std::result::Result<String, &Error>,
    ) {
        let values = json!({
            "HLAservice": service,
            "HLAsuccessIndicator": flag(returned.is_ok()),
            "HLAsuppliedArguments": supplied,
            "HLAreturnedArguments": Vec::from_iter(returned.iter().filter(|text| *text != "()")),
            "HLAexception": returned.as_ref().err().map(ToString::to_string).unwrap_or_default(),
            "HLAserialNumber": count(self.mom.serial),
        });
        self.mom.serial = self.mom.serial.saturating_add(1);
        let report = self.draft_report(Some(self.me), "HLAreportServiceInvocation", values);
        if let Some(mut report) = report {
            report.group = Some(group);
            self.send_report(&report);
        }
    }
}
