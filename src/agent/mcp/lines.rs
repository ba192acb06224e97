//! MCP's stdio transport: one message on each line.

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::mpsc,
};
use tokio_util::sync::CancellationToken;

/// When this many lines are queued, the writer waits for the reader.
pub const QUEUED_LINES: usize = 16;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LineFault {
    #[error("the line is longer than {} MiB", .0 >> 20)]
    TooLong(usize),
    #[error("the line is not UTF-8")]
    NotText,
}

pub struct Lines<R> {
    source: BufReader<R>,
    max_bytes: usize,
    /// The rest of a refused line is still to come, and must not be read as a message.
    is_skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn of(source: R, max_bytes: usize) -> Self {
        Self { source: BufReader::with_capacity(1 << 16, source), max_bytes, is_skipping: false }
    }

    /// The next line that is not blank, or `None` at the end.
    pub async fn next(&mut self) -> Option<Result<String, LineFault>> {
        loop {
            let mut bytes = Vec::new();
            let mut limited = (&mut self.source).take(self.max_bytes as u64 + 1);
            limited.read_until(b'\n', &mut bytes).await.ok().filter(|&length| length > 0)?;
            let is_cut = bytes.len() > self.max_bytes && !bytes.ends_with(b"\n");
            if std::mem::replace(&mut self.is_skipping, is_cut) {
                continue;
            }
            if is_cut {
                return Some(Err(LineFault::TooLong(self.max_bytes)));
            }
            let Ok(text) = str::from_utf8(&bytes) else { return Some(Err(LineFault::NotText)) };
            match text.trim_start_matches('\u{FEFF}').trim_ascii() {
                "" => {}
                line => return Some(Ok(line.to_owned())),
            }
        }
    }
}

/// Writes whole lines, in the order that they are sent.
#[derive(Clone)]
pub struct Outbox {
    queue: mpsc::Sender<String>,
    closing: CancellationToken,
}

impl Outbox {
    pub fn to(mut sink: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        let (queue, mut queued) = mpsc::channel::<String>(QUEUED_LINES);
        let closing = CancellationToken::new();
        let outbox = Self { queue, closing: closing.clone() };
        tokio::spawn(async move {
            while let Some(line) = tokio::select! {
                biased;
                line = queued.recv() => line,
                () = closing.cancelled() => None,
            } {
                // In JSON a carriage return is white space, but Python ends a line there, and would
                // read what follows as a message of its own.
                sink.write_all((line.replace('\r', "") + "\n").as_bytes()).await?;
                sink.flush().await?;
            }
            std::io::Result::Ok(())
        });
        outbox
    }

    /// The line is dropped if the receiver has closed its stream.
    pub async fn send(&self, line: String) {
        let _ = self.queue.send(line).await;
    }

    /// Reserves a slot in the queue, which can then be filled without waiting.
    pub async fn reserve(&self) -> Option<mpsc::Permit<'_, String>> {
        self.queue.reserve().await.ok()
    }

    /// Ends the stream after the lines already sent.
    pub fn close(&self) {
        self.closing.cancel();
    }

    pub async fn ended(&self) {
        self.queue.closed().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_part_of_a_long_line_is_read_as_a_message() {
        let mut lines = Lines::of(&b"\xEF\xBB\xBFa\r\n\n12345678\n123456789{}\n\xFF\nlast"[..], 8);
        assert_eq!(lines.next().await, Some(Ok("a".into())));
        assert_eq!(lines.next().await, Some(Ok("12345678".into())));
        assert_eq!(lines.next().await, Some(Err(LineFault::TooLong(8))));
        assert_eq!(lines.next().await, Some(Err(LineFault::NotText)));
        assert_eq!(lines.next().await, Some(Ok("last".into())));
        assert_eq!(lines.next().await, None);
    }
}
