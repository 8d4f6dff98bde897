//! Sends events on a thread of its own, so that the job never waits for the server.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use reqwest::blocking::Client;

use super::events::Event;
use super::server::{Answer, Server};
use super::spool::{PendingEvent, Spool};

/// The most that a server can delay the wrapper's exit.
const LAST_WAIT: Duration = Duration::from_secs(2);
/// A job that ends this soon has both its events in one request, and so waits for one commit instead of two.
const START_HELD: Duration = Duration::from_millis(50);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const EVENTS_OF_A_RUN: usize = 2;

enum Progress {
    Problem(String),
    AllSent,
}

pub struct Uploader {
    spool: Result<Spool, String>,
    posted: usize,
    outgoing: Sender<PendingEvent>,
    progress: Receiver<Progress>,
}

impl Uploader {
    pub fn start(server: Server, spool: Result<Spool, String>) -> Self {
        let ((outgoing, inbox), (reporter, progress)) = (mpsc::channel(), mpsc::channel());
        let readable = spool.clone().ok();
        // Without a thread, the events stay in the spool for a later run.
        let _ = std::thread::Builder::new().spawn(move || match server.client() {
            Ok(client) => Worker { server, client, spool: readable, own: Vec::new(), reporter }.serve(&inbox),
            Err(problem) => drop(reporter.send(Progress::Problem(problem))),
        });
        Self { spool, posted: 0, outgoing, progress }
    }

    /// The event is on disk when this returns, whatever the sending thread is stuck in.
    pub fn post(&mut self, event: Event) {
        let kept = self.spool.clone().and_then(|spool| spool.keep(&event, self.posted));
        let pending = kept.unwrap_or_else(|problem| {
            self.spool = Err(problem);
            PendingEvent::in_memory(event)
        });
        self.posted += 1;
        let _ = self.outgoing.send(pending);
    }

    /// Waits briefly for the last request, and gives the one thing that the user must hear of, if any.
    pub fn finish(self) -> Option<String> {
        let (deadline, mut problem) = (Instant::now() + LAST_WAIT, None);
        while let Ok(step) = self.progress.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            match step {
                Progress::Problem(latest) => problem = Some(latest),
                Progress::AllSent => return problem,
            }
        }
        let lost = |cause| {
            format!(
                "this run is not reported: the server is away and there is no spool ({cause}): \
                 set TICKWATCH_SPOOL to a writable folder"
            )
        };
        problem.or(self.spool.err().map(lost))
    }
}

struct Worker {
    server: Server,
    client: Client,
    spool: Option<Spool>,
    /// This run's events that the server does not have yet.
    own: Vec<PendingEvent>,
    reporter: Sender<Progress>,
}

impl Worker {
    /// Tries the start again for as long as the job runs, lest a long run be taken for a missed one.
    fn serve(mut self, inbox: &Receiver<PendingEvent>) {
        self.own.extend(inbox.recv());
        let (mut received, mut patience) = (self.own.len(), START_HELD);
        while received < EVENTS_OF_A_RUN {
            match inbox.recv_timeout(if self.own.is_empty() { Duration::MAX } else { patience }) {
                Ok(pending) => {
                    self.own.push(pending);
                    received += 1;
                }
                Err(RecvTimeoutError::Timeout) => patience = (patience * 2).clamp(FIRST_RETRY, LONGEST_RETRY),
                Err(RecvTimeoutError::Disconnected) => return,
            }
            self.deliver();
        }
        if self.own.is_empty() {
            let _ = self.reporter.send(Progress::AllSent);
        }
    }

    /// Earlier runs' events go first, and this run's with the last of them.
    fn deliver(&mut self) {
        let mut backlog = self.spool.as_ref().map(Spool::backlog).unwrap_or_default();
        while !self.own.is_empty() {
            let earlier = backlog.claim_batch();
            let own_count = if backlog.is_empty() { self.own.len() } else { 0 };
            let events = earlier.iter().chain(&self.own[..own_count]).map(|pending| &pending.event);
            match self.server.send(&self.client, events) {
                Answer::Stored => {}
                Answer::Rejected(problem) => self.report_problem(problem),
                Answer::Refused(problem) => return self.report_problem(problem),
                Answer::Away => return,
            }
            earlier.into_iter().chain(self.own.drain(..own_count)).for_each(PendingEvent::discard);
        }
    }

    fn report_problem(&self, problem: String) {
        let _ = self.reporter.send(Progress::Problem(problem));
    }
}
