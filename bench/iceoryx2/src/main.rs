//! iceoryx2's half of a round trip of 64 bytes between two processes: bench-iceoryx2 SECONDS.
//! It prints the same figures as bench-native.

use iceoryx2::prelude::*;
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{env, fs};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
type Payload = [u8; 64];
const MORE: Payload = [1; 64];
const LAST: Payload = [0; 64];

/// Sums one figure of a file in /proc over the processes.
fn total(processes: &[u32], file: &str, after: &str) -> Outcome<f64> {
    let mut sum = 0.0;
    for process in processes {
        let text = fs::read_to_string(format!("/proc/{process}/{file}"))?;
        let rest = text.split_once(after).ok_or("the figure is absent")?.1;
        sum += rest.split_whitespace().next().unwrap_or("").parse::<f64>()?;
    }
    Ok(sum)
}

fn main() -> Outcome<()> {
    set_log_level(LogLevel::Error);
    let argument = env::args().nth(1).ok_or("usage: bench-iceoryx2 SECONDS")?;
    let echoes = argument == "echo";
    let first = if echoes { std::os::unix::process::parent_id() } else { process::id() };
    let node = NodeBuilder::new().create::<ipc::Service>()?;
    let service = |outward: bool| -> Outcome<_> {
        let name = ServiceName::new(&format!("arrowdev-bench-{first}-{outward}"))?;
        let builder = node.service_builder(&name).publish_subscribe::<Payload>();
        let builder = builder.max_publishers(1).max_subscribers(1).history_size(0);
        Ok(builder.subscriber_max_buffer_size(1).open_or_create()?)
    };
    let (sent, received) = (service(!echoes)?, service(echoes)?);
    let subscriber = received.subscriber_builder().create()?;
    let publisher = sent.publisher_builder().create()?;
    let receive = || -> Outcome<bool> {
        loop {
            if let Some(sample) = subscriber.receive()? {
                return Ok(sample[0] != 0);
            }
        }
    };
    if echoes {
        while publisher.send_copy(MORE)? == 1 && receive()? {}
        return Ok(());
    }

    let mut echo = Command::new(env::current_exe()?).arg("echo").spawn()?;
    let processes = [process::id(), echo.id()];
    receive()?;
    let repeat = |length: Duration| -> Outcome<f64> {
        let (start, mut messages) = (Instant::now(), 0.0);
        while start.elapsed() < length {
            for _ in 0..64 {
                publisher.send_copy(MORE)?;
                receive()?;
            }
            messages += 128.0;
        }
        Ok(messages)
    };
    let length = Duration::from_secs_f64(argument.parse()?);
    repeat(length / 2)?;
    let (cpu_ns, start) = (total(&processes, "schedstat", "")?, Instant::now());
    let messages = repeat(length)?;
    println!(
        r#"{{"seconds_per_item": {:e}, "cpu_seconds_per_item": {:e}, "peak_rss_bytes": {}}}"#,
        start.elapsed().as_secs_f64() / messages,
        (total(&processes, "schedstat", "")? - cpu_ns) / 1e9 / messages,
        total(&processes, "status", "VmHWM:")? * 1024.0,
    );
    publisher.send_copy(LAST)?;
    echo.wait()?;
    Ok(())
}
