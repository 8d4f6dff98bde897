//! Connections that do nothing make way for senders, through the real binary.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use crate::support::{Sidecar, until};

fn launch_with_descriptors(sidecar: &mut Sidecar, most: u32) {
    let mut shell = Command::new("sh");
    let script =
        format!("ulimit -n {most} && exec \"$0\" serve --config tickwatch.yaml --listen 127.0.0.1:0 2>stderr.txt");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_tickwatch")]).current_dir(sidecar.folder.path());
    sidecar.write("stderr.txt", "");
    sidecar.launch_command(&mut shell, "listening on ", "\n");
}

fn is_closed(mut stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    stream.read(&mut [0]).map_or_else(|error| error.kind() != std::io::ErrorKind::WouldBlock, |read| read == 0)
}

#[test]
fn the_longest_idle_connections_make_way_for_a_sender() {
    let mut sidecar = Sidecar::prepare("");
    launch_with_descriptors(&mut sidecar, 128);
    let connect = || TcpStream::connect(sidecar.address()).unwrap();
    let mut working = connect();
    write!(working, "POST /ping/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n.").unwrap();
    assert_eq!(sidecar.get("/ping/b").status, 200);
    let idle: Vec<TcpStream> = (0..100).map(|_| connect()).collect();
    let (mut sender, mut status) = (connect(), [0; 12]);
    write!(sender, "GET /ping/b HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    sender.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    until("the oldest to be closed", || is_closed(&idle[0]));
    assert!(!is_closed(&idle[99]));

    working.write_all(b".").unwrap();
    working.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
}
