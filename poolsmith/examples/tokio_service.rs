//! A whole multi-tenant service on loopback: a ledger whose work runs on a pool. For Unix.
//!
//! Run it with the path of a `pool.toml`, or none. Connect to the address that it prints, and send a line:
//!
//! | Line | Answer |
//! |---|---|
//! | `add TENANT ACCOUNT AMOUNT` | The new balance. The amounts of an account apply in their order |
//! | `export TENANT` | None: it stands for a task that hangs |
//! | `metrics` | A page for Prometheus |
//!
//! SIGHUP reloads the file. SIGTERM ends the service within a second, and names what still runs.
#![cfg_attr(not(unix), allow(dead_code, unused_imports))]

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use poolsmith::{Config, ConfigError, Submitter, ThreadPool};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The fair queue shares workers and slots among tenants, and the deadline sheds what waits too long.
const DEFAULTS: &str = "queue = 'fair'\ncapacity = 256\nthreads = 4\nstart_within = '2s'";
const CLIENT_TIME: Duration = Duration::from_secs(60);
const LONGEST_LINE: u64 = 1024;
const DRAIN: Duration = Duration::from_millis(800);
const GRACE: Duration = Duration::from_millis(200);

struct Service {
    pool: Submitter,
    balances: Mutex<HashMap<(u32, String), i64>>,
    metrics: PrometheusHandle,
}

impl Service {
    /// It reads, works and then writes, which is right only because the account is the task's key.
    fn add(&self, account: (u32, String), amount: i64) -> i64 {
        let before = self.balances.lock().unwrap().get(&account).copied();
        thread::sleep(Duration::from_millis(1));
        let balance = before.unwrap_or(0).saturating_add(amount);
        self.balances.lock().unwrap().insert(account, balance);
        balance
    }

    async fn answer(self: &Arc<Self>, line: &str) -> Result<String> {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["add", tenant, account, amount] => {
                let (account, amount) = ((tenant.parse()?, account.to_owned()), amount.parse()?);
                let task = self.pool.task().name("add").tag(account.0).key(&account);
                // A tenant over its share waits here, and holds up neither the loop nor the others.
                let service = Arc::clone(self);
                let balance = task
                    .submit_async(move || service.add(account, amount))
                    .await?;
                Ok(format!("{}\n", balance.cancel_on_drop().await?))
            }
            ["export", tenant] => {
                let task = self.pool.task().name("export").tag(tenant.parse()?);
                task.submit_async(|| thread::sleep(Duration::MAX))
                    .await?
                    .await?;
                Ok("exported\n".to_owned())
            }
            ["metrics"] => Ok(self.metrics.render()),
            _ => Err("unknown request".into()),
        }
    }

    async fn attend(self: Arc<Self>, mut client: TcpStream) -> Result<()> {
        let mut line = String::new();
        BufReader::new(&mut client)
            .take(LONGEST_LINE)
            .read_line(&mut line)
            .await?;
        let reply = self
            .answer(&line)
            .await
            .unwrap_or_else(|error| format!("error: {error}\n"));
        Ok(client.write_all(reply.as_bytes()).await?)
    }

    async fn serve(self: Arc<Self>, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((client, _)) => {
                    tokio::spawn(tokio::time::timeout(
                        CLIENT_TIME,
                        Arc::clone(&self).attend(client),
                    ));
                }
                // Overload can use up the file descriptors, and the service must outlast that.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}

fn config() -> std::result::Result<Config, ConfigError> {
    env::args_os()
        .nth(1)
        .map_or_else(|| Config::from_toml(DEFAULTS), Config::load)
}

async fn stop(pool: ThreadPool) {
    let report = pool.shutdown_within_async(DRAIN, GRACE).await;
    for task in &report.running {
        let name = task.name.unwrap_or("a task");
        println!(
            "{name} of tenant {} still runs after {:.1?}",
            task.tag, task.elapsed
        );
    }
    println!("stopped, with {} tasks unrun", report.unrun.len());
    // Dropping the pool would wait for those.
    pool.detach();
}

#[cfg(unix)]
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let metrics = PrometheusBuilder::new().install_recorder()?;
    let pool = config()?.builder()?.metrics().build()?;
    let exporter = metrics.clone();
    pool.task()
        .name("upkeep")
        .every(Duration::from_millis(100), move || exporter.run_upkeep())?;

    let (mut reload, mut end) = (
        signal(SignalKind::hangup())?,
        signal(SignalKind::terminate())?,
    );
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    println!("listening on {}", listener.local_addr()?);
    let service = Service {
        pool: pool.submitter(),
        balances: Mutex::default(),
        metrics,
    };
    let accepting = tokio::spawn(Arc::new(service).serve(listener));
    loop {
        tokio::select! {
            _ = end.recv() => break,
            _ = reload.recv() => match config().and_then(|config| config.apply_to(&pool)) {
                Ok(()) => println!("reloaded"),
                Err(error) => println!("kept the old settings: {error}"),
            },
        }
    }
    accepting.abort();
    stop(pool).await;
    Ok(())
}

#[cfg(not(unix))]
fn main() {
    eprintln!("This example needs the signals of Unix.");
}
