use crate::*;

#[test]
fn every_table_is_read() {
    let model = rover();
    let class = model.object_class_handle("Rover").unwrap();
    let state = model.attribute(model.attribute_handle(class, "State").unwrap()).unwrap();
    assert_eq!(model.object_class(state.class).unwrap().name, "HLAobjectRoot.Vehicle");
    assert_eq!(
        (state.order, state.transportation),
        (OrderType::TimeStamp, TransportationType::BestEffort)
    );
    let area = model.dimension(state.dimensions[0]).unwrap();
    assert_eq!((&*area.name, area.upper_bound, area.default_range), ("Area", 100, Some((0, 10))));
    assert_eq!(model.update_rate("Slow"), Some(2.5));
    assert!(model.switches().auto_provide && !model.switches().service_reporting);
    assert_eq!(model.switches().automatic_resign_action, Some(ResignAction::DeleteObjects));
    assert_eq!(model.synchronization_points().next().unwrap().name, "Ready");
    assert_eq!(
        model.time_types().next().unwrap().data_type,
        model.data_type_handle("HLAinteger64Time").ok()
    );
    assert_eq!(model.warnings(), []);
}

#[test]
fn a_fed_file_gets_todays_names() {
    let model = load(&[include_str!("rover.fed")]).unwrap();
    let class = model.object_class_handle("ObjectRoot.Rover").unwrap();
    assert_eq!(model.attribute_handle(class, "privilegeToDelete"), Ok(model.privilege_to_delete()));
    let state = model.attribute(model.attribute_handle(class, "State").unwrap()).unwrap();
    assert_eq!(
        (state.order, state.transportation),
        (OrderType::TimeStamp, TransportationType::BestEffort)
    );
    assert_eq!(state.dimensions, ["X", "Y"].map(|name| model.dimension_handle(name).unwrap()));
    model.interaction_class_handle("HLAinteractionRoot.Stop").unwrap();
    assert!(model.object_class_handle("RTIprivate").is_err());
}

#[test]
fn a_file_reads_the_same_however_it_is_saved() {
    let declared = |encoding: &str| ROVER.replace("UTF-8", encoding);
    let utf16 =
        |text: String, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let prefixed = ROVER
        .replace('<', "<o:")
        .replace("<o:/", "</o:")
        .replace("<o:?", "<?")
        .replace("xmlns", "xmlns:o");
    let variants: [Vec<u8>; _] = [
        format!("\u{feff}{ROVER}").into(),
        format!("\n  {ROVER}").into(),
        ROVER.replace('\n', "\r\n").into(),
        utf16(format!("\u{feff}{}", declared("UTF-16")), u16::to_le_bytes),
        utf16(format!("\u{feff}{ROVER}"), u16::to_be_bytes),
        utf16(declared("UTF-16BE"), u16::to_be_bytes),
        declared("UTF-16").into(),
        declared("ISO-8859-1").chars().map(|it| it as u8).collect(),
        prefixed.into(),
        ROVER.replace("<name>Rover", "<name><!-- a -->Ro<!-- b -->ver").into(),
        ROVER.replace("<name>", "<name> <![CDATA[").replace("</name>", "]]> </name>").into(),
        ROVER.replace("<name>", "<name>\n\t ").replace("</dataType>", " \n</dataType>").into(),
        ROVER.replace('ö', "&#xF6;").replace("that moves", "&nbsp; R & D").into(),
        ROVER.replace("TimeStamp", "timestamp").replace("HLAreliable", "HLAReliable").into(),
        ROVER
            .replace("<objectModel", "<!DOCTYPE objectModel SYSTEM \"absent.dtd\"><objectModel")
            .into(),
    ];
    let expected = rover().to_xml();
    for (at, variant) in variants.iter().enumerate() {
        let model = ObjectModel::load(&[Source::from_bytes("rover.xml", variant).unwrap()]);
        assert!(model.unwrap().to_xml() == expected, "variant {at}");
    }
}

#[test]
fn placeholder_rows_and_wrapped_names_are_accepted() {
    let text = ROVER
        .replace("<updateRates>", "<updateRates><updateRate><name/></updateRate>")
        .replace("<arrayDataTypes>", "<arrayDataTypes><arrayData/>")
        .replace("Parked", "Not\n      moving");
    assert!(load(&[&text]).unwrap().to_xml() == rover().to_xml().replace("Parked", "Not moving"));
}

#[test]
fn a_broken_file_gives_line_column_and_cause() {
    for (text, expected) in [
        ("", "1.xml:1:1: the file is empty"),
        ("name,type", "1.xml:1:1: not an object model"),
        ("<html/>", "the root element is <html>"),
        ("<objectModel>\n  <objects></object>", "1.xml:2:12: "),
        ("<objectModel>\n<objects>", "1.xml:2:10: the file ends before </objects>"),
        ("<objectModel/>\n<objectModel/>", "1.xml:2:1: <objectModel> comes after the end"),
        (
            &module("<objects>\n <objectClass/></objects>"),
            "1.xml:2:2: this objectClass has no name",
        ),
        (&module("<objects><objectClass name='a&#27;[2J'/></objects>"), "has a control character"),
        (
            &ROVER.replace("TimeStamp", "Sorted"),
            "1.xml:13:49: order is \"Sorted\"; expected one of Receive, TimeStamp",
        ),
        ("(FED\n (objects (class A)", "1.xml:2:2: (objects is never closed"),
        ("(FED (objects (class A (attribute a fast receive))))", "1.xml:1:37: expected reliable"),
        ("(FED (objects) (class A))", "(class cannot stand here"),
    ] {
        assert_eq!(load(&[text]).unwrap_err().kind(), ErrorKind::Reading);
        assert_fails(load(&[text]), expected);
    }
    assert_eq!(Source::read("absent.xml").unwrap_err().kind(), ErrorKind::CouldNotOpen);
    let latin: Vec<_> = ROVER.chars().map(|it| it as u8).collect();
    assert_fails(
        ObjectModel::load(&[Source::from_bytes("a", &latin).unwrap()]),
        "not valid in the file's encoding",
    );
}

#[test]
fn files_past_a_limit_are_refused() {
    assert_fails(Source::from_bytes("big.xml", &vec![0; limits::BYTES + 1]), "limit of 64 MB");
    assert_fails(load(&[&module(&"<a>".repeat(100_000))]), "nested deeper than the limit");
    assert_fails(load(&[&module(&"<notes>".repeat(100_000))]), "nested deeper than the limit");
    assert_fails(load(&[&"(FED ".repeat(100_000)]), "nested deeper than the limit");
    let again =
        |at: usize| format!("<simpleData name='T' representation='HLAoctet' units='{at}'/>");
    assert_fails(
        load(&[&types(&(0..300).map(again).collect::<String>())]),
        "defined again more often than the limit",
    );
    let members: String = (0..4100)
        .map(|at| format!("<attribute name='a{at}'/><objectClass name='c{at}'/>"))
        .collect();
    let wide =
        module(&format!("<objects><objectClass name='Wide'>{members}</objectClass></objects>"));
    assert_fails(load(&[&wide]), "members, inherited ones included");
    let link = |at: usize| format!("<simpleData name='T{at}' representation='T{}'/>", at + 1);
    assert_fails(
        load(&[&types(&(0..10_000).map(link).collect::<String>())]),
        "nests deeper than the limit",
    );
    assert_fails(
        load(&[&types(&(0..10_000).rev().map(link).collect::<String>())]),
        "nests deeper than the limit",
    );
}

#[test]
fn entities_are_never_expanded() {
    for entity in ["\"aaaa\"", "SYSTEM \"absent.txt\""] {
        let text = format!("<!DOCTYPE objectModel [<!ENTITY a {entity}>]>{}", module("&a;"));
        assert_fails(load(&[&text]), "declares entities");
    }
    assert_fails(load(&[&module("&a;")]), "unknown entity &a;");
}

#[test]
fn a_recursive_type_is_refused() {
    let tree = types(
        "<arrayData name='A' dataType='B'/><fixedRecordData name='B'><field name='f' dataType='A'/></fixedRecordData>",
    );
    assert_fails(load(&[&tree]), "data type A is recursive: A > B > A");
}

#[test]
fn a_name_that_is_wrong_or_ambiguous_says_so() {
    let model = rover();
    assert_fails(
        model.object_class_handle("Rovr"),
        "did you mean \"HLAobjectRoot.Vehicle.Rover\"?",
    );
    assert_fails(
        model.interaction_class_handle("HLAsetSwitches"),
        "ambiguous: HLAinteractionRoot.HLAmanager.HLAfederate.",
    );
    assert_fails(
        model.attribute_handle(ObjectClassHandle(0), "State"),
        "no class has the handle 0",
    );
    assert!(model.object_class(ObjectClassHandle(0)).is_none());
}
