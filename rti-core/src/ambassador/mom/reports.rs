//! The interactions that the RTI sends.

use super::super::Ambassador;
use super::values::{encode, handle, time};
use crate::message::Kind;
use crate::state::{Interaction, MomNews, Report};
use crate::{FederateHandle, Medium, Member};
use serde_json::{Value, json};

impl<M: Medium> Ambassador<M> {
    /// The report called `name` about a federate or the federation. `values` is an object whose
    /// keys name the parameters; a null is left out.
    pub(super) fn draft_report(
        &self,
        about: Option<FederateHandle>,
        name: &str,
        mut values: Value,
    ) -> Option<Report> {
        let model = &self.state.model;
        let scope = if about.is_some() { "HLAfederate" } else { "HLAfederation" };
        let class = format!("HLAmanager.{scope}.HLAreport.{name}");
        let class = model.interaction_class_handle(&class).ok()?;
        values["HLAfederate"] = about.map(|federate| handle(federate.0)).into();
        let values = values.as_object()?.iter().filter(|(_, value)| !value.is_null());
        let values = values.filter_map(|(name, value)| {
            let parameter = model.parameter_handle(class, name).ok()?;
            Some((parameter, encode(model, model.parameter(parameter)?.data_type, value)?))
        });
        let interaction = Interaction { class, values: values.collect() };
        Some(Report { interaction, about, group: None })
    }

    /// Sends `report`, if anybody subscribes to it.
    pub(super) fn send_report(&mut self, report: &Report) {
        self.tell_mom(|this| {
            let is_wanted = this.state.members().any(|one| this.state.is_audience(one, report));
            is_wanted.then(|| MomNews::Report(report.clone()))
        });
    }

    /// Drafts and sends a report.
    pub(super) fn report_to_mom(
        &mut self,
        about: Option<FederateHandle>,
        name: &str,
        values: Value,
    ) {
        self.draft_report(about, name, values).inspect(|report| self.send_report(report));
    }

    pub(super) fn receive_report(&mut self, report: &Report) {
        if self.state.is_audience(self.member(), report) {
            let Interaction { class, values } = &report.interaction;
            let values = values.iter().map(|(parameter, value)| (parameter.0, &value[..]));
            self.hear_from_rti(Kind::Interaction, class.0.into(), values);
        }
    }

    /// Each subscriber makes this report itself, while the seat of `lost` is still its own.
    pub(in super::super) fn report_loss(&mut self, lost: &Member, reason: &str) {
        if !self.is_member() || lost.role.is_observer() {
            return;
        }
        let values = json!({
            "HLAfederateName": lost.name,
            "HLAtimeStamp": time(self.time_type(), Some(self.time_of(lost))),
            "HLAfaultDescription": reason,
        });
        self.draft_report(Some(lost.handle), "HLAreportFederateLost", values)
            .inspect(|report| self.receive_report(report));
    }
}
