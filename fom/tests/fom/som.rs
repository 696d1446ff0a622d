use crate::*;
use pacer_fom::som::{Som, check};

fn som(federate: &str, classes: &str) -> Som {
    Som::load(federate, &[Source::new("som.xml", module(classes))]).unwrap()
}

fn sharing_state(class: &str, rest: &str) -> String {
    format!(
        "<objects><objectClass name='Vehicle' {class}><attribute name='State' sharing='PublishSubscribe'/>{rest}</objectClass></objects>"
    )
}

#[test]
fn a_subscription_needs_a_publisher_of_the_class_or_a_subclass() {
    let display = som("display", &sharing_state("sharing='Subscribe'", ""));
    let plant = som("plant", &sharing_state("", "<objectClass name='Rover' sharing='Publish'/>"));
    let alone = check(&rover(), std::slice::from_ref(&display));
    assert_eq!(
        alone.unpublished,
        ["display: subscribes to HLAobjectRoot.Vehicle.State, which no SOM publishes"]
    );
    assert_eq!(check(&rover(), &[display, plant]), Default::default());
}

#[test]
fn what_the_fom_lacks_or_encodes_otherwise_is_reported() {
    let needy = som(
        "needy",
        "<objects><objectClass name='Boat' sharing='Publish'/><objectClass name='Unused'/></objects>
         <interactions><interactionClass name='Stop' sharing='Publish'>
           <parameter name='Reasn'/><parameter name='Hard' dataType='HLAoctet'/>
         </interactionClass></interactions>",
    );
    let lacking = check(&rover(), &[needy]).lacking;
    assert_eq!(lacking.len(), 3, "{lacking:?}");
    assert!(lacking[0].starts_with("needy: the FOM has no object class \"HLAobjectRoot.Boat\""));
    assert!(lacking[1].ends_with("did you mean \"Reason\"?"));
    assert!(lacking[2].contains("Hard is HLAoctet (u8) in the SOM, and HLAboolean"));
}
