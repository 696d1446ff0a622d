//! A server in a folder of its own, and just enough of a client.

use pacer_net::frame::{Header, Number, kind};
use pacer_net::protobuf::{Field, Get, Put, envelope};
use pacer_net::{Config, Server};
use pacer_rti::*;
use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

pub const FOM: &str = include_str!("chat.xml");
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Site {
    pub server: Server,
    pub rti: Rti,
    pub folder: tempfile::TempDir,
}

impl Site {
    /// A server with the federation "chat".
    pub fn new(adjust: impl FnOnce(&mut Config)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings {
            directory: folder.path().into(),
            saves: folder.path().join("saves"),
            ..Settings::from_env().unwrap()
        };
        let mut config = Config {
            listen: "127.0.0.1:0".parse().unwrap(),
            resume_timeout: PATIENCE,
            greeting_timeout: PATIENCE,
            ..Config::new(settings.clone())
        };
        adjust(&mut config);
        let rti = Rti::connect_with(settings);
        let model = ObjectModel::load(&[Source::new("chat.xml", FOM)]).unwrap();
        rti.create_federation_execution_with("chat", &Creation::new(model, TimeType::Integer64))
            .unwrap();
        Self { server: Server::start(config).unwrap(), rti, folder }
    }

    pub fn socket(&self) -> TcpStream {
        let socket = TcpStream::connect(self.server.address()).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.set_nodelay(true).unwrap();
        socket
    }

    /// A federate on shared memory that publishes and subscribes to `Speaker.Words`.
    pub fn local(&self) -> (Federate, ObjectClassHandle, AttributeHandle) {
        let mut local = self.rti.join_federation_execution("local", "local", "chat", &[]).unwrap();
        let class = local.get_object_class_handle("Speaker").unwrap();
        let words = local.get_attribute_handle(class, "Words").unwrap();
        local.publish_object_class_attributes(class, &[words]).unwrap();
        local.subscribe_object_class_attributes(class, &[words]).unwrap();
        (local, class, words)
    }

    /// A client that has joined "chat".
    pub fn remote(&self, name: &str) -> Client {
        let mut client = Client::start(self.socket());
        client.ok(1, &[]);
        client.ok(17, &[&name, &"remote", &"chat"]);
        client
    }
}

/// Evokes callbacks until `pick` finds what it wants.
pub fn until<T>(federate: &mut Federate, mut pick: impl FnMut(Callback<'_>) -> Option<T>) -> T {
    let mut found = None;
    while found.is_none() {
        assert!(federate.evoke_callback(PATIENCE, |_, callback| found = pick(callback)).unwrap());
    }
    found.unwrap()
}

/// The fields of a response or a callback.
pub struct Body(pub Vec<u8>);

impl Body {
    pub fn get<'a, T: Get<'a>>(&'a self, number: u32) -> T {
        Field::of(&self.0).get(number).unwrap()
    }

    pub fn time(&self, number: u32) -> i64 {
        i64::from_be_bytes(
            self.get::<Field<'_>>(number).get::<&[u8]>(1).unwrap().try_into().unwrap(),
        )
    }
}

fn open(message: &[u8]) -> (u32, Body) {
    let (number, field) = Field::of(message).chosen().unwrap();
    (number, Body(field.bytes.to_vec()))
}

pub struct Client<S = TcpStream> {
    pub stream: S,
    pub session: u64,
    pub sent: Number,
    pub received: Number,
    callbacks: VecDeque<(u32, Body)>,
}

impl<S: Read + Write> Client<S> {
    pub fn start(stream: S) -> Self {
        let mut client = Self {
            stream,
            session: 0,
            sent: Number(u32::MAX),
            received: Number::NONE,
            callbacks: VecDeque::new(),
        };
        client.send(kind::NEW_SESSION, &1u32.to_be_bytes());
        let (header, status) = client.read();
        assert_eq!((header.kind, status), (kind::NEW_SESSION_STATUS, vec![0; 4]));
        client.session = header.session;
        client
    }

    /// Resumes on `stream`. Returns the status, and the last number that the server has.
    pub fn resume(&mut self, stream: S) -> (u32, Number) {
        self.stream = stream;
        let header = Header {
            number: Number::NONE,
            session: self.session,
            received: self.received,
            kind: kind::RESUME_REQUEST,
        };
        self.stream
            .write_all(&header.frame(&[&self.received.0.to_be_bytes(), &1u32.to_be_bytes()]))
            .unwrap();
        let (header, status) = self.read();
        assert_eq!(header.kind, kind::RESUME_STATUS);
        let [code, last] = [0, 1].map(|index| u32::from_be_bytes(status.as_chunks().0[index]));
        (code, Number(last))
    }

    pub fn send(&mut self, kind: u32, payload: &[u8]) {
        self.try_send(kind, payload).unwrap();
    }

    fn try_send(&mut self, kind: u32, payload: &[u8]) -> std::io::Result<()> {
        self.sent = self.sent.next();
        let header =
            Header { number: self.sent, session: self.session, received: self.received, kind };
        self.stream.write_all(&header.frame(&[payload]))
    }

    pub fn read(&mut self) -> (Header, Vec<u8>) {
        let mut payload = Vec::new();
        let header = Header::read(&mut self.stream, usize::MAX, &mut payload).unwrap();
        if header.kind >= kind::HLA_CALL_REQUEST {
            assert!(!self.received.covers(header.number), "a message came twice");
            self.received = header.number;
        }
        if header.kind == kind::HLA_CALLBACK_REQUEST {
            self.callbacks.push_back(open(&payload));
            let response = [&header.number.0.to_be_bytes()[..], &envelope(1, &[])].concat();
            // The last callback comes as the connection closes.
            _ = self.try_send(kind::HLA_CALLBACK_RESPONSE, &response);
        }
        (header, payload)
    }

    /// The response's fields, or the exception's name and cause.
    pub fn call_raw(
        &mut self,
        request: &[u8],
    ) -> std::result::Result<(u32, Body), (String, String)> {
        self.send(kind::HLA_CALL_REQUEST, request);
        let number = self.sent.0.to_be_bytes();
        loop {
            let (header, payload) = self.read();
            if header.kind == kind::HLA_CALL_RESPONSE && payload[..4] == number {
                return match open(&payload[4..]) {
                    (1, exception) => {
                        Err((exception.get::<&str>(1).into(), exception.get::<&str>(2).into()))
                    }
                    response => Ok(response),
                };
            }
        }
    }

    #[track_caller]
    pub fn ok(&mut self, call: u32, fields: &[&dyn Put]) -> Body {
        let (number, body) = self.call_raw(&envelope(call, fields)).unwrap();
        assert_eq!(number, call + 1);
        body
    }

    #[track_caller]
    pub fn refused(&mut self, call: u32, fields: &[&dyn Put]) -> String {
        self.call_raw(&envelope(call, fields)).err().expect("the call succeeded").0
    }

    /// The next callback, which must have this number.
    #[track_caller]
    pub fn callback(&mut self, expected: u32) -> Body {
        while self.callbacks.is_empty() {
            self.read();
        }
        let (number, body) = self.callbacks.pop_front().unwrap();
        assert_eq!(number, expected);
        body
    }
}

/// Whether the server closes the connection, whatever it says first.
pub fn is_closed(stream: &mut impl Read) -> bool {
    stream
        .read_to_end(&mut Vec::new())
        .map_or_else(|error| error.kind() != std::io::ErrorKind::WouldBlock, |_| true)
}
