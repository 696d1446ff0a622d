//! The checks that need the FOM.

use crate::error::{Result, refuse};
use crate::tables::Publish;
use crate::{Bridge, Mapping, MappingError, Signal};
use pacer_rti::ObjectModel;
use pacer_rti::signals::{Side, Signals, Writer};
use std::collections::HashMap;

impl Mapping {
    /// Looks every signal up in the FOM.
    pub fn check(&self, model: &ObjectModel) -> std::result::Result<(), MappingError> {
        let mut senders = HashMap::new();
        for bridge in &self.bridges {
            bridge.signals(model, [])?;
            for input in bridge.inputs.iter().filter(|input| input.signal.instance.is_none()) {
                let class = model.interaction_class_handle(&input.signal.class).ok();
                let (sender, first) = *senders.entry(class).or_insert((&bridge.name, input));
                if *sender != bridge.name {
                    let class = &input.signal.class;
                    refuse!(input.span.clone(), with first.span.clone(), "{class} has two writers: bridge {sender:?} sends it too");
                }
            }
        }
        Ok(())
    }
}

impl Bridge {
    /// The outputs and then `also_read` as the signals that are read, and the inputs as those written.
    pub(crate) fn signals(
        &self,
        model: &ObjectModel,
        also_read: impl IntoIterator<Item = Signal>,
    ) -> Result<Signals> {
        let outputs = self.outputs.iter().map(|output| output.signal.clone());
        let read: Vec<_> = outputs.chain(also_read).collect();
        let written = self.inputs.iter().map(|input| Writer {
            signal: input.signal.clone(),
            on_change: input.send == Publish::OnChange,
            acquires: input.acquire,
            saturates: true,
        });
        Signals::new(model, &read, &written.collect::<Vec<_>>()).map_err(|error| {
            let span = match error.side {
                Side::Read => self.outputs.get(error.index).map_or(&self.span, |it| &it.span),
                Side::Written => &self.inputs[error.index].span,
            };
            MappingError::new(span.clone(), error.message)
        })
    }
}
