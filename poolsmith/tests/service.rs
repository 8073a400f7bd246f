//! The example `tokio_service` as a process, driven over its socket and by signals.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

#[allow(unused, reason = "each test binary uses a part of it")]
#[path = "pool/support.rs"]
mod support;
use support::{eventually, watched};

struct Service(Child);

impl Drop for Service {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

fn send(address: &str, line: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    writeln!(stream, "{line}").unwrap();
    stream
}

fn ask(address: &str, line: &str) -> String {
    let mut reply = String::new();
    send(address, line).read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn it_keeps_accounts_in_order_reloads_and_names_a_hung_task_as_it_ends() {
    watched(|| {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("pool.toml");
        fs::write(&file, "queue = 'fair'\ncapacity = 8\nthreads = 4").unwrap();
        // `cargo test` builds the examples beside the tests, unless it is told to build only one test.
        let program = env::current_exe()
            .unwrap()
            .ancestors()
            .nth(2)
            .unwrap()
            .join("examples/tokio_service");
        let child = Command::new(program)
            .arg(&file)
            .stdout(Stdio::piped())
            .spawn();
        let mut service = Service(child.expect("build the examples first"));
        let mut lines = BufReader::new(service.0.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let address = &lines.next().unwrap().replace("listening on ", "");
        let pid = Pid::from_raw(service.0.id().cast_signed());

        thread::scope(|clients| {
            for tenant in (1..=2).cycle().take(40) {
                clients.spawn(move || {
                    ask(address, &format!("add {tenant} cash 5"))
                        .trim()
                        .parse::<u8>()
                        .unwrap()
                });
            }
        });
        assert_eq!(ask(address, "add 1 cash 1"), "101\n");
        assert_eq!(ask(address, "add 1 cash"), "error: unknown request\n");

        for (settings, answer) in [
            ("queue = 'array'", "kept the old"),
            ("threads = 2", "reloaded"),
        ] {
            fs::write(&file, settings).unwrap();
            kill(pid, Signal::SIGHUP).unwrap();
            assert!(lines.next().unwrap().starts_with(answer));
        }
        assert!(ask(address, "metrics").contains("poolsmith_max_threads{pool=\"poolsmith\"} 2"));

        let _waiting = send(address, "export 7");
        let is_active =
            || ask(address, "metrics").contains("poolsmith_active{pool=\"poolsmith\"} 1");
        // The periodic task is active now and then too.
        eventually(|| (0..20).all(|_| is_active()));
        kill(pid, Signal::SIGTERM).unwrap();
        assert!(
            lines
                .next()
                .unwrap()
                .starts_with("export of tenant 7 still runs after")
        );
        assert!(service.0.wait().unwrap().success());
    });
}
