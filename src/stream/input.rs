//! Cuts a stream's input into lines.

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{Receiver, sync_channel};

const MAX_LINE: u64 = 1 << 20;

/// Reads on a thread of its own, so that a quiet input cannot hold up a stop or a checkpoint.
pub(crate) fn lines(input: impl Read + Send + 'static) -> Receiver<Result<String, String>> {
    let (sender, receiver) = sync_channel(256);
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        loop {
            let mut bytes = Vec::new();
            let line = match input.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes) {
                Ok(0) | Err(_) => return,
                Ok(_) if bytes.len() as u64 == MAX_LINE && !bytes.ends_with(b"\n") => {
                    let _ = input.skip_until(b'\n');
                    Err(format!("a line may be at most {MAX_LINE} bytes long"))
                }
                Ok(_) => String::from_utf8(bytes).map_err(|_| "this is not UTF-8".into()),
            };
            let sent = match line {
                Ok(line) => {
                    line.trim_end().split('\r').try_for_each(|part| sender.send(Ok(part.into())))
                }
                line => sender.send(line),
            };
            if sent.is_err() {
                return;
            }
        }
    });
    receiver
}
