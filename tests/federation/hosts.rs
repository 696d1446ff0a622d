//! Small hosts, containers and other users.

use crate::life_and_death::{assert_survives, linger};
use crate::peer::{Event, Peer, joining, values};
use crate::rig::{Rig, plan, run_frames};
use crate::site::{FEDERATION, FOM, Part, Site, creation, eventually, hold, say, skip};
use nix::sys::resource::{Resource, setrlimit};
use nix::unistd::{Gid, Uid, geteuid, setgid, setgroups, setuid};
use pacer_rti::{Exception, Phase, Plan, Realtime, Rti, Settings};
use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

const GROUP: u32 = 60_000;

pub fn is_allowed(wrapper: &[&str], command: &[&str]) -> bool {
    let output = Command::new(wrapper[0]).args(&wrapper[1..]).args(command).output();
    let is_allowed = output.is_ok_and(|output| output.status.success());
    if !is_allowed {
        skip(&format!("`{}` is not allowed here", wrapper.join(" ")));
    }
    is_allowed
}

/// Runs `part` with a file system of `size` for its shared memory.
pub fn with_shared_memory_of(size: &str, part: Part) {
    let site = Site::new();
    let script = format!(r#"mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@""#);
    let folder = site.settings().directory;
    let wrapper =
        ["unshare", "--map-root-user", "--mount", "sh", "-c", &script, folder.to_str().unwrap()];
    if is_allowed(&wrapper, &["true"]) {
        site.spawn_under(&wrapper, "contained", part).finish();
    }
}

#[test]
fn federates_that_fit_64_mb_run_and_the_next_is_told_the_size_needed() {
    with_shared_memory_of("64m", |site, _| {
        let _rti = site.create();
        let rti = Rti::connect_with(Settings { backlog: 4 << 20, ..site.settings() });
        let mut peers = Vec::new();
        let error = loop {
            match Peer::new(&rti, FEDERATION, joining(&peers.len().to_string())) {
                Ok(peer) => peers.push(peer),
                Err(error) => break error,
            }
        };
        assert_eq!(peers.len(), 15);
        assert!(error.cause().contains("more kB are needed"), "{error}");
        let mut receiver = peers.pop().unwrap().receiving();
        let mut sender = peers.pop().unwrap().sending();
        for number in 0..20 {
            sender.send(number, 500_000);
            assert_eq!(receiver.pending(), values([number]));
        }
    });
}

#[test]
fn full_shared_memory_gives_errors_and_members_go_on() {
    with_shared_memory_of("4m", |site, _| {
        let rti = site.create();
        let mut receiver = Peer::join(site, "receiver").receiving();
        let mut sender = Peer::join(site, "sender").sending();
        let filler = site.settings().directory.join("filler");
        assert!(std::fs::write(&filler, vec![1; 4 << 20]).is_err());
        let large = "x".repeat(300_000);
        let errors = [
            rti.create_federation_execution_with("other", &creation(FOM)).err(),
            Peer::new(&rti, FEDERATION, joining("late")).err(),
            sender.rti.post("large", &large).err(),
        ];
        for error in errors.map(Option::unwrap) {
            assert!(error.cause().contains("more kB are needed"), "{error}");
        }
        for number in 0..100 {
            sender.send(number, 10_000);
            assert_eq!(receiver.pending(), values([number]));
        }
        std::fs::remove_file(filler).unwrap();
        sender.rti.post("large", &large).unwrap();
        assert_eq!(Peer::join(site, "late").rti.postings()["large"], large);
    });
}

#[test]
fn federates_in_other_pid_namespaces_meet_and_their_deaths_are_noticed() {
    let wrapper = ["unshare", "--pid", "--kill-child", "--mount-proc"];
    if !is_allowed(&wrapper, &["true"]) {
        return;
    }
    let (site, _rti) = Site::with_federation();
    let mut survivor = Peer::join(&site, "survivor").receiving().constrained();
    let twin = site.spawn_under(&wrapper, "twin", |site, name| {
        let _peer = Peer::join(site, name);
        say("ready");
        hold();
    });
    let _twin = twin.heard("ready");
    let victim = site.spawn_under(&wrapper, "victim", linger).heard("ready");
    survivor.pending();
    assert_eq!(survivor.rti.members().filter(|member| member.process == 1).count(), 2);
    victim.kill();
    assert_survives(&mut survivor, "victim");
}

/// A site that is open to all and sticky, as `/dev/shm` is.
fn public_site() -> Site {
    let site = Site::new();
    for folder in [&site.folder, &site.settings().directory] {
        set_permissions(folder, Permissions::from_mode(0o1777)).unwrap();
    }
    site
}

fn become_user(user: u32, groups: &[u32]) {
    setgroups(&groups.iter().copied().map(Gid::from_raw).collect::<Vec<_>>()).unwrap();
    setgid(Gid::from_raw(user)).unwrap();
    setuid(Uid::from_raw(user)).unwrap();
}

fn connect_as(site: &Site, user: u32, groups: &[u32]) -> Rti {
    become_user(user, groups);
    Rti::connect_with(Settings { group: Some(GROUP), ..site.settings() })
}

#[test]
fn users_of_one_group_share_federations_and_clean_up_for_each_other() {
    if !geteuid().is_root() {
        return skip("only root can act as other users");
    }
    let site = public_site();
    let first = site.spawn("first", |site, name| {
        let rti = connect_as(site, 60_001, &[GROUP]);
        rti.create_federation_execution_with(FEDERATION, &creation(FOM)).unwrap();
        let mut peer = Peer::new(&rti, FEDERATION, joining(name)).unwrap().receiving();
        say("ready");
        peer.until(Event::Value(7));
    });
    let first = first.heard("ready");
    let outsider = site.spawn("outsider", |site, name| {
        let error = Peer::new(&connect_as(site, 60_003, &[]), FEDERATION, joining(name)).err();
        assert!(error.unwrap().cause().contains("another user or group"));
        let error = Peer::new(&site.rti(), FEDERATION, joining(name)).err();
        assert_eq!(error.unwrap().exception(), Exception::FederationExecutionDoesNotExist);
    });
    outsider.finish();
    let mut second = site.spawn("second", |site, name| {
        let rti = connect_as(site, 60_002, &[GROUP]);
        let mut peer = Peer::new(&rti, FEDERATION, joining(name)).unwrap().sending();
        peer.send(7, 16);
        hold();
        drop(peer);
        rti.destroy_federation_execution(FEDERATION).unwrap();
        rti.create_federation_execution_with(FEDERATION, &creation(FOM)).unwrap();
    });
    first.finish();
    second.release();
    second.finish();
    assert!(site.files().iter().all(|folder| folder.read_dir().unwrap().next().is_none()));
}

#[test]
fn rig_runs_without_real_time_rights_and_names_the_remedy() {
    let site = public_site();
    let rig = site.spawn("a", |site, name| {
        setrlimit(Resource::RLIMIT_RTPRIO, 0, 0).unwrap();
        // It fails where the limit is lower still.
        _ = setrlimit(Resource::RLIMIT_MEMLOCK, 8 << 20, 8 << 20);
        if geteuid().is_root() {
            become_user(60_001, &[]);
        }
        let mut plan = Plan { realtime: Realtime::Try, ..plan(site, Some(50), &[(name, "1ms")]) };
        plan.federates.values_mut().for_each(|federate| federate.priority = Some(10));
        let mut rig = Rig::new(site, plan);
        assert!(!rig.manager.is_fifo());
        assert!(rig.manager.refusals()[0].to_string().contains("RLIMIT_RTPRIO"));
        std::thread::scope(|scope| {
            scope.spawn(|| assert_eq!(run_frames(&mut Peer::join(site, name), |_, _| {}), 50));
            rig.reach(Phase::PostProcessing);
        });
    });
    rig.finish();
    eventually(|| site.files().is_empty());
}
