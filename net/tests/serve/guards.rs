//! What a server refuses.

use crate::client::*;
use crate::garbage::Target;
use pacer_net::frame::{Header, Number, kind};
use pacer_net::protobuf::{Message, Set, envelope};
use pacer_net::{Config, Guard, StartError, limits};
use pacer_rti::*;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use std::io::Write;
use std::time::Duration;

pub fn password(text: &str) -> (&'static str, Vec<u8>) {
    let units = text.encode_utf16().flat_map(u16::to_be_bytes);
    (
        "HLAplainTextPassword",
        (text.chars().count() as u32).to_be_bytes().into_iter().chain(units).collect(),
    )
}

#[test]
fn other_addresses_need_tls_and_a_password_or_a_trusted_network() {
    let loopback = Config::new(Settings::from_env().unwrap());
    assert!(loopback.listen.ip().is_loopback() && loopback.check().is_ok());
    let open = Config { listen: "0.0.0.0:15164".parse().unwrap(), ..loopback };
    let tls = Some(("chain.pem".into(), "key.pem".into()));
    let check = |guard| Config { guard, ..open.clone() }.check();
    for guard in [
        Guard::default(),
        Guard { password: Some("secret".into()), ..Guard::default() },
        Guard { tls, ..Guard::default() },
    ] {
        assert!(matches!(check(guard), Err(StartError::Exposed(_))));
    }
    assert!(check(Guard { trusts_network: true, ..Guard::default() }).is_ok());
}

#[test]
fn wrong_or_missing_password_ends_the_session() {
    let site = Site::new(|config| config.guard.password = Some("sésame".into()));
    for (call, given) in [(1, ""), (2, "sesame"), (2, "")] {
        let mut client = Client::start(site.socket());
        assert_eq!(client.refused(17, &[&"a", &"b", &"chat"]), "NotConnected");
        assert_eq!(client.refused(call, &[&password(given)]), "Unauthorized");
        assert!(is_closed(&mut client.stream));
    }
    Client::start(site.socket()).ok(2, &[&password("sésame")]);
}

#[test]
fn federate_joins_over_tls() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE -keyout key.pem -out chain.pem";
    let Ok(made) = std::process::Command::new("openssl")
        .args(arguments.split_whitespace())
        .current_dir(&folder)
        .output()
    else {
        return writeln!(
            std::io::stderr(),
            "skipped federate_joins_over_tls: there is no openssl to make a certificate"
        )
        .unwrap();
    };
    assert!(made.status.success());
    let chain = folder.path().join("chain.pem");
    let site =
        Site::new(|config| config.guard.tls = Some((chain.clone(), folder.path().join("key.pem"))));
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(&chain).unwrap()).unwrap();
    #[allow(deprecated, reason = "as in the server")]
    let builder = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    );
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let connection =
        rustls::ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
    let mut client = Client::start(rustls::StreamOwned::new(connection, site.socket()));
    client.ok(1, &[]);
    client.ok(17, &[&"far", &"kind", &"chat"]);
    let tag = vec![7u8; 300_000];
    client.ok(20, &[&"ready", &tag]);
    client.callback(6);
    assert!(client.callback(8).get::<&[u8]>(2) == tag);

    let mut plain = site.socket();
    plain.write_all(&[0; 28]).unwrap();
    assert!(is_closed(&mut plain));
}

#[test]
fn client_cannot_choose_a_file_to_read_or_write() {
    let site = Site::new(|_| {});
    let fom = site.folder.path().join("private.xml");
    std::fs::write(&fom, FOM).unwrap();
    let mut client = site.remote("remote");
    let url = format!("file://{}", fom.display());
    assert_eq!(client.refused(6, &[&"new", &Message(&[&(), &(), &url])]), "CouldNotOpenFOM");
    assert_eq!(
        client.refused(6, &[&"new", &Message(&[&(fom.to_str().unwrap(), "")])]),
        "ErrorReadingFOM"
    );
    client.ok(23, &[&"../../escaped"]);
    client.callback(10);
    client.ok(25, &[]);
    client.ok(26, &[]);
    client.callback(12);
    assert!(site.folder.path().join("saves/chat/%2E%2E%2F%2E%2E%2Fescaped.save").exists());
}

#[test]
fn rig_server_serves_only_its_own_federation() {
    let site = Site::new(|config| config.federation = Some("rig".into()));
    let mut client = Client::start(site.socket());
    client.ok(1, &[]);
    assert_eq!(client.refused(17, &[&"a", &"b", &"chat"]), "FederationExecutionDoesNotExist");
    assert_eq!(client.refused(12, &[&"chat"]), "FederationExecutionDoesNotExist");
    assert_eq!(client.refused(6, &[&"new", &Message(&[&("chat.xml", FOM)])]), "RTIinternalError");
    client.ok(13, &[]);
    assert!(client.callback(2).get::<&[u8]>(1).is_empty());
}

#[test]
fn bad_message_ends_its_own_connection_alone() {
    let site = Site::new(|_| {});
    let (mut local, class, attribute) = site.local();
    let mut innocent = site.remote("innocent");
    let frame = |session, kind| {
        Header { number: Number(9), session, received: Number::NONE, kind }.frame(&[b"payload"])
    };
    let with_length = |len: u32| {
        move |session| [&len.to_be_bytes(), &frame(session, kind::HLA_CALL_REQUEST)[4..]].concat()
    };
    let bad: [&dyn Fn(u64) -> Vec<u8>; 5] = [
        &with_length(u32::MAX),
        &with_length(3),
        &|session| frame(session, 77),
        &|session| frame(session ^ 1, kind::HEARTBEAT),
        &|_| b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".to_vec(),
    ];
    for make in bad {
        let (mut client, mut stranger) = (site.remote("broken"), site.socket());
        client.stream.write_all(&make(client.session)).unwrap();
        stranger.write_all(&make(0)).unwrap();
        assert!(is_closed(&mut client.stream) && is_closed(&mut stranger));
        until(&mut local, |callback| {
            matches!(callback, Callback::FederateLost { name, .. } if name == "broken")
                .then_some(())
        });
    }
    innocent.ok(43, &[&class, &Set([attribute])]);
}

#[test]
fn silent_or_truncated_greeting_is_dropped() {
    let site = Site::new(|config| config.greeting_timeout = Duration::from_millis(100));
    for sent in [0, 10, 26] {
        let mut socket = site.socket();
        socket
            .write_all(
                &[0x1C, 0, 0, 0, 0x8000_0000, 1, 1].map(u32::to_be_bytes).as_flattened()[..sent],
            )
            .unwrap();
        assert!(is_closed(&mut socket));
    }
}

#[test]
fn silent_connections_do_not_keep_a_federate_from_resuming() {
    let site = Site::new(|_| {});
    let mut remote = site.remote("remote");
    let mut silent = Vec::from_iter((0..limits::STRANGERS).map(|_| site.socket()));
    assert_eq!(remote.resume(site.socket()).0, 0);
    assert!(is_closed(&mut silent[0]));
    remote.ok(126, &[&"Speaker"]);
}

#[test]
fn stranger_can_neither_resume_nor_pile_up_responses() {
    let site = Site::new(|_| {});
    let mut stranger = Client::start(site.socket());
    let _first = stranger.stream.try_clone().unwrap();
    assert_eq!(stranger.resume(site.socket()).0, 1);

    let mut stranger = Client::start(site.socket());
    for number in 1..1000 {
        let (number, session) = (Number(number), stranger.session);
        let call = Header { number, session, received: Number::NONE, kind: kind::HLA_CALL_REQUEST };
        _ = stranger.stream.write_all(&call.frame(&[]));
    }
    stranger.stream.set_read_timeout(Some(PATIENCE / 2)).unwrap();
    assert!(is_closed(&mut stranger.stream));
}

#[test]
fn message_that_stalls_counts_as_a_cut() {
    let site = Site::new(|config| config.greeting_timeout = Duration::from_secs(4));
    let mut remote = site.remote("remote");
    remote.stream.write_all(&[0, 0, 0]).unwrap();
    assert!(is_closed(&mut remote.stream));
    assert_eq!(remote.resume(site.socket()).0, 0);
}

#[test]
fn sets_and_federations_past_their_limits_are_refused() {
    let site = Site::new(|_| {});
    let mut client = site.remote("remote");
    let members = [10, 0].repeat(limits::ENTRIES + 1);
    let (_, cause) = client.call_raw(&envelope(110, &[&members])).err().unwrap();
    assert!(cause.contains("over 1048576 members"), "{cause}");

    (0..limits::FEDERATIONS).for_each(|index| _ = client.ok(8, &[&index.to_string()]));
    assert_eq!(client.refused(8, &[&"more"]), "RTIinternalError");
    client.ok(12, &[&"0"]);
    client.ok(8, &[&"more"]);
}

#[test]
fn zipped_module_is_read_unless_it_unpacks_past_the_limit() {
    let site = Site::new(|_| {});
    let mut client = site.remote("remote");
    let zipped = |padding: usize| {
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default().compression_level(Some(1));
        archive.start_file("../chat.xml", options).unwrap();
        archive.write_all((FOM.to_owned() + &" ".repeat(padding)).as_bytes()).unwrap();
        archive.finish().unwrap().into_inner()
    };
    let bomb = zipped(fom::limits::BYTES);
    assert_eq!(client.refused(6, &[&"new", &((), bomb)]), "ErrorReadingFOM");
    assert_eq!(client.refused(6, &[&"new", &((), "no zip")]), "CouldNotOpenFOM");
    client.ok(6, &[&"new", &((), zipped(0))]);
}

fn for_any_bytes(cases: u32, most: usize, test: impl Fn(&[u8])) {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(8), None);
    let config = ProptestConfig { cases, rng_seed, failure_persistence, ..Default::default() };
    let outcome =
        TestRunner::new(config).run(&prop::collection::vec(any::<u8>(), 0..most), |bytes| {
            test(&bytes);
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn every_call_answers_garbage_with_a_response() {
    for_any_bytes(20, 6000, |bytes| Target::new().call(bytes));
}

#[test]
fn garbage_messages_end_no_connection_but_their_own() {
    let target = std::cell::RefCell::new(Target::new());
    for_any_bytes(300, 100, |bytes| target.borrow_mut().frame(bytes));
}
