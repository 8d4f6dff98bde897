//! Sends events on a thread of its own, so that the job never waits for the server.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use reqwest::blocking::Client;

use super::events::Event;
use super::server::{Answer, Server};
use super::spool::{Parcel, Spool};

/// The most that a server can delay the wrapper's exit.
const LAST_WAIT: Duration = Duration::from_secs(2);
/// A job that ends this soon has both its events in one request, and so waits for one commit instead of two.
const START_HELD: Duration = Duration::from_millis(50);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const EVENTS_OF_A_RUN: usize = 2;

enum News {
    Complaint(String),
    AllSent,
}

pub struct Courier {
    spool: Result<Spool, String>,
    posted: usize,
    parcels: Sender<Parcel>,
    news: Receiver<News>,
}

impl Courier {
    pub fn start(server: Server, spool: Result<Spool, String>) -> Self {
        let ((parcels, inbox), (reporter, news)) = (mpsc::channel(), mpsc::channel());
        let readable = spool.clone().ok();
        // Without a thread, the events stay in the spool for a later run.
        let _ = std::thread::Builder::new().spawn(move || match server.client() {
            Ok(client) => Round { server, client, spool: readable, own: Vec::new(), reporter }.serve(&inbox),
            Err(problem) => drop(reporter.send(News::Complaint(problem))),
        });
        Self { spool, posted: 0, parcels, news }
    }

    /// The event is on disk when this returns, whatever the sending thread is stuck in.
    pub fn post(&mut self, event: Event) {
        let kept = self.spool.clone().and_then(|spool| spool.keep(&event, self.posted));
        let parcel = kept.unwrap_or_else(|problem| {
            self.spool = Err(problem);
            Parcel::in_memory(event)
        });
        self.posted += 1;
        let _ = self.parcels.send(parcel);
    }

    /// Waits briefly for the last request, and gives the one thing that the user must hear of, if any.
    pub fn finish(self) -> Option<String> {
        let (deadline, mut complaint) = (Instant::now() + LAST_WAIT, None);
        while let Ok(news) = self.news.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            match news {
                News::Complaint(latest) => complaint = Some(latest),
                News::AllSent => return complaint,
            }
        }
        let lost = |problem| {
            format!(
                "this run is not reported: the server is away and there is no spool ({problem}): \
                 set TICKWATCH_SPOOL to a writable folder"
            )
        };
        complaint.or(self.spool.err().map(lost))
    }
}

struct Round {
    server: Server,
    client: Client,
    spool: Option<Spool>,
    /// This run's events that the server does not have yet.
    own: Vec<Parcel>,
    reporter: Sender<News>,
}

impl Round {
    /// Tries the start again for as long as the job runs, lest a long run be taken for a missed one.
    fn serve(mut self, inbox: &Receiver<Parcel>) {
        self.own.extend(inbox.recv());
        let (mut received, mut patience) = (self.own.len(), START_HELD);
        while received < EVENTS_OF_A_RUN {
            match inbox.recv_timeout(if self.own.is_empty() { Duration::MAX } else { patience }) {
                Ok(parcel) => {
                    self.own.push(parcel);
                    received += 1;
                }
                Err(RecvTimeoutError::Timeout) => patience = (patience * 2).clamp(FIRST_RETRY, LONGEST_RETRY),
                Err(RecvTimeoutError::Disconnected) => return,
            }
            self.deliver();
        }
        if self.own.is_empty() {
            let _ = self.reporter.send(News::AllSent);
        }
    }

    /// Earlier runs' events go first, and this run's with the last of them.
    fn deliver(&mut self) {
        let mut backlog = self.spool.as_ref().map(Spool::backlog).unwrap_or_default();
        while !self.own.is_empty() {
            let earlier = backlog.claim_batch();
            let own_count = if backlog.is_empty() { self.own.len() } else { 0 };
            let events = earlier.iter().chain(&self.own[..own_count]).map(|parcel| &parcel.event);
            match self.server.send(&self.client, events) {
                Answer::Stored => {}
                Answer::Rejected(complaint) => self.complain(complaint),
                Answer::Refused(complaint) => return self.complain(complaint),
                Answer::Away => return,
            }
            earlier.into_iter().chain(self.own.drain(..own_count)).for_each(Parcel::discard);
        }
    }

    fn complain(&self, complaint: String) {
        let _ = self.reporter.send(News::Complaint(complaint));
    }
}
