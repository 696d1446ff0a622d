//! The interactions that the RTI acts on: adjustments, requests and services.

use super::super::Ambassador;
use super::values::{Fault, Outcome, Parameters, flag};
use crate::error::require;
use crate::state::{Action, Interaction, MomNews, MomStep};
use crate::{Error, FederateHandle, Medium, MomSwitch, Result};
use pacer_fom::{InteractionClass, InteractionClassHandle, ParameterHandle, ResignAction};
use serde_json::json;

/// Whom the RTI acts on for an interaction of `class`, and the standard's name for the act. A
/// user's subclass counts as its standard superclass.
pub(super) fn order_name(class: &InteractionClass) -> Option<(&str, &str)> {
    let mut parts = class.name.strip_prefix("HLAinteractionRoot.HLAmanager.")?.split('.');
    let (scope, group, name) = (parts.next()?, parts.next()?, parts.next()?);
    let is_order = matches!(group, "HLAadjust" | "HLArequest" | "HLAservice");
    (is_order && name.starts_with("HLA")).then_some((scope, name))
}

fn resign_action(enumerator: &str) -> ResignAction {
    match enumerator {
        "DivestOwnership" => ResignAction::UnconditionallyDivestAttributes,
        "DeleteObjectInstances" => ResignAction::DeleteObjects,
        "CancelPendingAcquisitions" => ResignAction::CancelPendingOwnershipAcquisitions,
        "DeleteObjectInstancesThenDivestOwnership" => ResignAction::DeleteObjectsThenDivest,
        "NoAction" => ResignAction::NoAction,
        _ => ResignAction::CancelThenDeleteThenDivest,
    }
}

impl<M: Medium> Ambassador<M> {
    /// Acts on the interaction that this federate has just sent.
    #[cold]
    #[inline(never)]
    pub(in super::super) fn give_order(&mut self, class: InteractionClassHandle) {
        let values = self.draft.values();
        let values = values.map(|(handle, value)| (ParameterHandle(handle.0), value.to_vec()));
        self.carry_out(&Interaction { class, values: values.collect() }, Self::dispatch);
    }

    /// A save or restore refuses all interactions but those that answer it for another federate.
    /// They reach the RTI alone, since the subscribers' queues are being saved or replaced.
    #[cold]
    #[inline(never)]
    pub(in super::super) fn give_order_despite(
        &mut self,
        refusal: Error,
        class: InteractionClassHandle,
        values: Vec<(ParameterHandle, Vec<u8>)>,
    ) -> Result<()> {
        let name = self.interaction_class(class).ok().and_then(order_name).map(|(_, name)| name);
        let is_answer = matches!(
            name,
            Some("HLAfederateSaveBegun" | "HLAfederateSaveComplete" | "HLAfederateRestoreComplete")
        );
        if !(is_answer && self.is_member() && self.is_saving_or_restoring()) {
            return Err(refusal);
        }
        self.require_interaction_published(class)?;
        values.iter().try_for_each(|value| self.require_parameter(class, value.0))?;
        self.carry_out(&Interaction { class, values }, Self::dispatch);
        Ok(())
    }

    /// Does what another federate has asked of this one.
    pub(in super::super) fn obey(&mut self, order: &Interaction) {
        self.carry_out(order, |this, _, name, parameters| match name.strip_prefix("HLArequest") {
            Some(what) if !what.ends_with("Change") => this.answer_for_myself(what, parameters),
            _ => this.serve(name, parameters),
        });
    }

    /// Runs `act` with the order's scope, name and parameters, and reports its fault.
    #[inline(never)]
    fn carry_out(
        &mut self,
        interaction: &Interaction,
        act: impl FnOnce(&mut Self, &str, &str, &Parameters<'_>) -> Outcome,
    ) {
        let model = self.state.model.clone();
        let Some(class) = model.interaction_class(interaction.class) else { return };
        let Some((scope, name)) = order_name(class) else { return };
        let parameters = Parameters { model: &model, time_type: self.time_type(), interaction };
        let (cause, is_parameter_error) = match act(self, scope, name, &parameters) {
            Ok(()) => return,
            Err(Fault::Parameter(cause)) => (cause, true),
            Err(Fault::Service(error)) => (error.to_string(), false),
        };
        let values = json!({
            "HLAservice": class.name,
            "HLAexception": cause,
            "HLAparameterError": flag(is_parameter_error),
        });
        let about = parameters.handle("HLAfederate").map_or(self.me, FederateHandle);
        self.report_to_mom(Some(about), "HLAreportMOMexception", values);
    }

    #[inline(never)]
    fn dispatch(&mut self, scope: &str, name: &str, parameters: &Parameters<'_>) -> Outcome {
        let target = match (scope, name) {
            (_, "HLAsetSwitches") => return self.set_switches(parameters),
            ("HLAfederation", _) => return self.answer_for_federation(name, parameters),
            _ => FederateHandle(parameters.handle("HLAfederate")?),
        };
        self.joined(target)?;
        let switch = match name {
            "HLAsetServiceReporting" => MomSwitch::ServiceReporting,
            "HLAsetExceptionReporting" => MomSwitch::ExceptionReporting,
            "HLAsetTiming" => {
                let period_s = parameters.number("HLAreportPeriod")?;
                return Ok(self.commit_for(target, || MomStep::SetPeriod(target, period_s))?);
            }
            "HLAresignFederationExecution" => {
                let action = resign_action(&parameters.text("HLAresignAction")?);
                return Ok(self.resign_for(target, action)?);
            }
            _ if self.answer_for(target, name, parameters)? => return Ok(()),
            _ => {
                let order =
                    || MomStep::Tell(MomNews::Order(target, parameters.interaction.clone()));
                return Ok(self.commit_for(target, order)?);
            }
        };
        Ok(self.set_switch_of(target, switch, parameters.flag("HLAreportingState")?)?)
    }

    fn commit_for(&mut self, target: FederateHandle, step: impl Fn() -> MomStep) -> Result<()> {
        self.commit_anytime(|this| this.joined(target).map(|_| Some(Action::Mom(step()))))
    }

    fn set_switches(&mut self, parameters: &Parameters<'_>) -> Outcome {
        let target = parameters.optional("HLAfederate", Parameters::handle)?;
        let target = target.map_or(self.me, FederateHandle);
        let mut settings = Vec::new();
        for (name, switch) in [
            ("HLAconveyRegionDesignatorSets", MomSwitch::ConveyRegionDesignatorSets),
            ("HLAconveyProducingFederate", MomSwitch::ConveyProducingFederate),
            ("HLAautoProvide", MomSwitch::AutoProvide),
        ] {
            settings.extend(parameters.optional(name, Parameters::flag)?.map(|on| (switch, on)));
        }
        for (switch, is_on) in settings {
            self.set_switch_of(target, switch, is_on)?;
        }
        Ok(())
    }

    /// This needs nothing of the target, which may well hang. It has not finished its work, so a
    /// rig treats it as lost.
    fn resign_for(&mut self, federate: FederateHandle, action: ResignAction) -> Result<()> {
        self.commit_anytime(|this| {
            let target = this.joined(federate)?;
            require!(
                !target.role.is_bystander(),
                InvalidFederateHandle,
                "{:?} is a part of the RTI",
                target.name
            );
            let reason = format!("{:?} resigned it through the MOM", this.member().name);
            Ok(Some(Action::Resign { federate, action, loss: Some(reason) }))
        })
    }
}
