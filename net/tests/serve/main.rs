//! The server, as a client on a socket sees it.

mod client;
mod garbage;
mod guards;
mod local_users;
mod sessions;
