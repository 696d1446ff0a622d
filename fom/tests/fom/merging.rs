use crate::*;
use serde_json::json;

#[test]
fn a_later_module_extends_classes_and_keeps_every_handle() {
    let extension = module(
        "<objects><objectClass name='HLAobjectRoot'><objectClass name='Vehicle'>
           <attribute name='Fuel'/><objectClass name='Boat'/>
         </objectClass></objectClass></objects>",
    );
    let before = rover();
    let after = before.merged(&[Source::new("boat.xml", extension)]).unwrap();
    assert_eq!(after.attributes()[..before.attributes().len()], *before.attributes());
    for (old, new) in before.object_classes().iter().zip(after.object_classes()) {
        assert!(old.name == new.name && new.attributes.starts_with(&old.attributes));
    }
    after.attribute_handle(after.object_class_handle("Rover").unwrap(), "Fuel").unwrap();
}

#[test]
fn scaffolding_merges_in_either_order() {
    let scaffold = module("<interactions><interactionClass name='A'/></interactions>");
    let full = module(
        "<interactions><interactionClass name='A' order='TimeStamp' transportation='HLAbestEffort'/></interactions>",
    );
    for modules in [[&*scaffold, &full], [&full, &scaffold]] {
        let class = load(&modules).unwrap().interaction_classes().last().unwrap().clone();
        assert_eq!(
            (class.order, class.transportation),
            (OrderType::TimeStamp, TransportationType::BestEffort)
        );
    }
}

#[test]
fn enumerations_and_extendable_variants_grow() {
    let extension = types(
        "<enumeratedData name='Mode'><enumerator name='Flying' values='4'/></enumeratedData>
         <variantRecordData name='Task'><alternative enumerator='Flying' name='Height' dataType='HLAoctet'/></variantRecordData>",
    );
    let task = load(&[ROVER, &extension]).unwrap().codec_named("Task").unwrap();
    assert_eq!(
        task.encode(&json!({"Mode": "Flying", "Height": 9})).unwrap(),
        bytes("04 000000 00000001 09")
    );
    assert_fails(
        load(&[ROVER, &extension.replace("Task", "Motion")]),
        "data type Motion has two definitions",
    );
}

#[test]
fn a_difference_in_bytes_or_routing_shows_both_definitions() {
    for (from, to, first, second) in [
        ("HLAfloat64BE", "HLAfloat64LE", "HLAfloat64BE in m", "HLAfloat64LE in m"),
        ("TimeStamp", "Receive", "Lossy, TimeStamp", "Lossy, Receive"),
        (">No<", ">Yes<", "BestEffort", "Reliable"),
        (">100<", ">50<", "upper bound 100", "upper bound 50"),
        ("2.5", "5", "2.5 Hz", "5 Hz"),
        ("<cardinality>3", "<cardinality>2", "cardinality 3", "cardinality 2"),
        ("Fast</name><value>3", "Fast</name><value>7", ": 3", ": 7"),
        ("HLAunicodeString", "HLAASCIIstring", "HLAunicodeString", "HLAASCIIstring"),
        ("<name>Position", "<name>Velocity", "Position: Vector", "Velocity: Vector"),
    ] {
        let error = load(&[ROVER, &ROVER.replace(from, to)]).unwrap_err();
        let message = error.to_string();
        let lines: Vec<_> = message.lines().collect();
        assert_eq!(error.kind(), ErrorKind::Inconsistent);
        assert!(lines[1].starts_with("  1.xml:") && lines[1].contains(first), "{message}");
        assert!(lines[2].starts_with("  2.xml:") && lines[2].contains(second), "{message}");
    }
}

#[test]
fn any_other_difference_is_a_warning_and_the_first_stays() {
    for (from, to) in [
        ("<units>m", "<units>metre"),
        ("isEnabled=\"true\"", "isEnabled=\"false\""),
        ("HLAunicodeString", "HLAtransportationName"),
        ("<name>Heading", "<name>Course"),
    ] {
        let model = load(&[ROVER, &ROVER.replace(from, to)]).unwrap();
        assert_eq!(model.warnings().len(), 1, "{to}");
        assert!(model.to_xml() == rover().to_xml(), "{to}");
    }
}

#[test]
fn an_extension_may_come_before_what_it_extends() {
    let early = types(
        "<enumeratedData name='Mode'><enumerator name='Flying' values='4'/></enumeratedData><fixedRecordData name='Pair'/>",
    );
    let model = load(&[&early, ROVER]).unwrap();
    assert_eq!(model.codec_named("Mode").unwrap().encode(&json!("Flying")).unwrap(), [4]);
    assert_eq!(model.codec_named("Pair").unwrap().layout().size, Some(3));
}

#[test]
fn a_second_name_for_an_enumerators_value_is_a_warning() {
    let model = load(&[
        ROVER,
        &types(
            "<enumeratedData name='Mode'><enumerator name='Quick' values='3'/></enumeratedData>",
        ),
    ])
    .unwrap();
    assert!(model.warnings()[0].cause.starts_with("3 of Mode is Quick here, and stays Fast"));
}

#[test]
fn only_the_moms_own_types_give_way_to_the_mim() {
    let redefine =
        |name| load(&[&types(&format!("<arrayData name='{name}' dataType='HLAfloat32BE'/>"))]);
    assert_eq!(redefine("HLAargumentList").unwrap().warnings().len(), 1);
    assert_fails(redefine("HLAunicodeString"), "two definitions that conflict");
}

#[test]
fn an_inherited_name_cannot_be_given_another_type() {
    assert_fails(
        load(&[&ROVER.replace("<name>Raw", "<name>State")]),
        "Rover declares State, which it inherits",
    );
}

#[test]
fn the_model_written_as_xml_loads_as_itself() {
    let sets =
        corpus::load_sets().into_iter().map(|(_, sources, _)| ObjectModel::load(&sources).unwrap());
    for model in sets.chain([rover()]) {
        let again = load(&[&model.to_xml()]).unwrap();
        assert_eq!(again.counts(), model.counts());
        for it in model.data_types().iter().filter(|it| it.layout.is_ok()) {
            assert_eq!(
                again.codec_named(&it.name).map(|it| *it.layout()).ok(),
                it.layout.ok(),
                "{}",
                it.name
            );
        }
    }
}

#[test]
fn member_that_is_declared_again_with_its_type_stays_inherited() {
    for (table, class, member) in
        [("objects", "objectClass", "attribute"), ("interactions", "interactionClass", "parameter")]
    {
        let cups = |kind| format!("<{member} name='Cups' dataType='{kind}'/>");
        let with_soda = |kind| {
            let (soda, cups) = (cups(kind), cups("HLAoctet"));
            let soda = format!("<{class} name='Soda'>{soda}</{class}>");
            let drink = format!("<{class} name='Drink'>{cups}{soda}</{class}>");
            load(&[&module(&format!("<{table}>{drink}</{table}>"))])
        };
        let model = with_soda("HLAoctet").unwrap();
        assert_eq!(model.counts().attributes + model.counts().parameters, 1);
        assert!(model.warnings()[0].cause.starts_with("Cups is inherited from HLA"));
        assert!(with_soda("HLAboolean").unwrap_err().to_string().contains("which it inherits"));
    }
}

#[test]
fn packed_model_gives_the_same_sources_and_errors() {
    let (plain, packed) = (rover(), rover().packed());
    assert_eq!(packed.sources(), plain.sources());
    assert!(packed.modules()[0].has_text_of(&Source::new("other.xml", ROVER)));
    assert!(!packed.modules()[0].has_text_of(&Source::new("1.xml", ROVER.to_uppercase())));
    let clash = [Source::new("2.xml", ROVER.replace("TimeStamp", "Receive"))];
    assert_eq!(packed.merged(&clash).unwrap_err(), plain.merged(&clash).unwrap_err());
}
