//! The support services for orders, transportations and the MOM's dimensions.

use super::Ambassador;
use super::mom::reported;
use crate::error::error;
use crate::{FederateHandle, Medium, Result};
use pacer_fom::{OrderType, TransportationType};

/// The groups into which the standard divides its services.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs, reason = "the standard defines them")]
pub enum ServiceGroup {
    FederationManagement,
    DeclarationManagement,
    ObjectManagement,
    OwnershipManagement,
    TimeManagement,
    DataDistributionManagement,
    SupportServices,
}

impl<M: Medium> Ambassador<M> {
    /// The order called `Receive` or `TimeStamp`.
    pub fn get_order_type(&self, name: &str) -> Result<OrderType> {
        match name {
            "Receive" => Ok(OrderType::Receive),
            "TimeStamp" => Ok(OrderType::TimeStamp),
            _ => Err(error!(InvalidOrderName, "{name:?} is neither Receive nor TimeStamp")),
        }
    }

    /// The name of an order.
    pub fn get_order_name(&self, order: OrderType) -> &'static str {
        match order {
            OrderType::Receive => "Receive",
            OrderType::TimeStamp => "TimeStamp",
        }
    }

    /// The standard transportation with this name, or the one that carries the FOM's own.
    pub fn get_transportation_type(&self, name: &str) -> Result<TransportationType> {
        self.state.model.transportation(name).ok_or_else(|| {
            error!(InvalidTransportationName, "the FOM has no transportation {name:?}")
        })
    }

    /// The name of a transportation.
    pub fn get_transportation_name(&self, transportation: TransportationType) -> &'static str {
        match transportation {
            TransportationType::Reliable => "HLAreliable",
            TransportationType::BestEffort => "HLAbestEffort",
        }
    }

    /// A joined federate's coordinate in the dimension `HLAfederate`.
    pub fn normalize_federate_handle(&mut self, federate: FederateHandle) -> Result<u64> {
        reported!(SupportServices, self.normalize_federate_handle(federate));
        self.refresh()?;
        self.joined(federate)
            .map(|_| federate.0.into())
            .map_err(|unknown| error!(InvalidFederateHandle, "{}", unknown.cause()))
    }

    /// A service group's coordinate in the dimension `HLAserviceGroup`.
    pub fn normalize_service_group(&self, group: ServiceGroup) -> u64 {
        group as u64
    }
}
