//! The other hosts' news, and their loss.

use super::Supervisor;
use crate::report::Ending;
use crate::rig::OnLoss;
use crate::run::hosts::News;
use crate::run::player::Standing;
use pacer_rti::Phase;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

impl Supervisor<'_> {
    pub(super) fn hear_deputies(&mut self) {
        let Some(hosts) = self.hosts else { return };
        for host in hosts.deputies() {
            while !self.lost_hosts.contains(&host) {
                match hosts.next(host) {
                    Ok(Some(news)) => self.take_news(host, hosts.name(host), news),
                    Ok(None) => break,
                    Err(cause) => self.lose_host(host, &cause, hosts.loss_in_words(host, &cause)),
                }
            }
        }
    }

    fn take_news(&mut self, host: usize, name: &str, news: News) {
        match news {
            News::Exited(federate, status) => self
                .player(&federate)
                .into_iter()
                .for_each(|it| it.ended(ExitStatus::from_raw(status))),
            News::Bridge(bridge, condition) => self.bridges.set_condition(&bridge, *condition),
            News::Clock { offset_ns, uncertainty_ns } => {
                self.measuring.recorder.clock(host, offset_ns, uncertainty_ns)
            }
            News::Notice(notice) => {
                let notice = format!("on host {name}, {notice}");
                self.console.say(&format!("notice: {notice}"));
                self.measuring.recorder.notice(notice);
            }
            News::Fault(cause) => {
                let cause = format!("on host {name}, {cause}");
                self.console.say(&cause);
                self.fail(cause);
            }
            News::Stop { is_hurried } => {
                if !self.is_over() {
                    self.console.say(&format!("host {name} stops the run"));
                }
                self.is_hurried |= is_hurried;
                self.end(Ending::Stopped);
            }
            News::Hello { .. } | News::Ready | News::Recorded(_) => {}
        }
    }

    /// The link resigns those of its federates that had joined, and they are lost like any other.
    fn lose_host(&mut self, host: usize, cause: &str, words: String) {
        self.lost_hosts.push(host);
        self.measuring.recorder.lose_host(host, cause);
        self.console.say(&words);
        if self.phase < Phase::Running {
            self.fail(words);
        }
        let mut absent = Vec::new();
        for player in self.players.iter_mut().filter(|player| player.actor.host == host) {
            (player.process, player.restart_at) = (None, None);
            if player.actor.on_loss == OnLoss::Restart {
                player.actor.on_loss = OnLoss::Continue;
            }
            self.bridges.reset_condition(&player.actor.name);
            absent
                .extend((player.standing == Standing::Expected).then(|| player.actor.name.clone()));
        }
        absent.iter().for_each(|name| self.lose(name, "its host is lost"));
    }
}
