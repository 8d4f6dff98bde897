//! The server's log. A thread of its own writes it, so that a reader that stalls costs lines and nothing else.

use std::io::Write;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};

const WAITING_LINES: usize = 16_384;
const FLUSH_LIMIT: Duration = Duration::from_secs(2);

static DROPPED: OnceLock<ErrorCounter> = OnceLock::new();

pub struct Log(WorkerGuard);

pub fn start() -> Log {
    let builder = NonBlockingBuilder::default().lossy(true).buffered_lines_limit(WAITING_LINES).thread_name("log");
    let (writer, guard) = builder.finish(std::io::stderr());
    DROPPED.get_or_init(|| writer.error_counter());
    tracing_subscriber::fmt().log_internal_errors(false).with_writer(writer).with_target(false).init();
    // The default one writes to standard error itself.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{}", crate::mask::secrets(&panic.to_string()))));
    Log(guard)
}

pub fn dropped_lines() -> usize {
    DROPPED.get().map_or(0, ErrorCounter::dropped_lines)
}

impl Log {
    /// Writes the lines that wait. False if nobody takes them, so that any further write would hang.
    pub fn finish(self) -> bool {
        let (done, flushed) = mpsc::channel();
        std::thread::spawn(move || {
            drop(self.0);
            let _ = std::io::stderr().flush();
            done.send(())
        });
        flushed.recv_timeout(FLUSH_LIMIT).is_ok()
    }
}
