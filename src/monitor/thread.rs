//! Work that must neither hold up the runtime's tasks nor wait for them.

use tokio_util::sync::CancellationToken;

/// It begins at once, and is given up if the returned future is dropped. None if it panics.
pub fn on_own_thread<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Option<T>> {
    let (runtime, abandoned) = (tokio::runtime::Handle::current(), CancellationToken::new());
    let guard = abandoned.clone().drop_guard();
    let working = tokio::task::spawn_blocking(move || {
        runtime.block_on(async {
            tokio::select! {
                biased;
                () = abandoned.cancelled() => None,
                outcome = work => Some(outcome),
            }
        })
    });
    async move {
        let _guard = guard;
        working.await.ok().flatten()
    }
}
