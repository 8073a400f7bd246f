//! A tokio service on loopback that offloads CPU work to a pool, and sheds load when that is full.
//!
//! A client sends a number, and gets the count of the primes below it or the word `busy`.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use poolsmith::{ThreadPool, policy::Abort, queue::LinkedQueue};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const PATIENCE: Duration = Duration::from_secs(60);

/// Gives up when interrupted, so that a request that times out frees its worker.
fn primes_below(limit: u32) -> usize {
    (2..limit)
        .take_while(|_| !poolsmith::interrupted())
        .filter(|n| (2..=n.isqrt()).all(|divisor| n % divisor != 0))
        .count()
}

async fn answer(mut client: TcpStream, pool: Arc<ThreadPool>) -> Result<()> {
    let limit = client.read_u32().await?;
    // The try form never blocks the event loop. `submit_async` would wait for room instead.
    let reply = match pool.try_submit(move || primes_below(limit)) {
        Err(_) => "busy".to_owned(),
        Ok(count) => count.cancel_on_drop().await?.to_string(),
    };
    Ok(client.write_all(reply.as_bytes()).await?)
}

/// The limit covers a client that never speaks, as well as a count that takes too long.
async fn attend(client: TcpStream, pool: Arc<ThreadPool>) {
    match tokio::time::timeout(PATIENCE, answer(client, pool)).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => eprintln!("a request failed: {error}"),
        Err(_) => eprintln!("a request timed out"),
    }
}

async fn serve(listener: TcpListener, pool: Arc<ThreadPool>) {
    loop {
        match listener.accept().await {
            Ok((client, _)) => _ = tokio::spawn(attend(client, Arc::clone(&pool))),
            // Overload can use up the file descriptors, and the service must outlast that.
            Err(error) => {
                eprintln!("cannot accept a client: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn ask(service: SocketAddr, limit: u32) -> Result<String> {
    let (mut stream, mut reply) = (TcpStream::connect(service).await?, String::new());
    stream.write_u32(limit).await?;
    stream.read_to_string(&mut reply).await?;
    Ok(reply)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let pool = ThreadPool::builder(LinkedQueue::bounded(4)?, Abort)
        .threads(2)
        .name("primes");
    let pool = Arc::new(pool.build()?);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let service = listener.local_addr()?;
    tokio::spawn(serve(listener, Arc::clone(&pool)));

    // Two endless jobs take both workers, so four of twenty requests find a slot in the queue.
    let endless = || {
        pool.submit(|| primes_below(u32::MAX))
            .map(|job| job.cancel_on_drop())
    };
    let overload = [endless()?, endless()?];
    let mut burst: JoinSet<_> = (0..20).map(|_| ask(service, 10_000)).collect();
    for _ in 0..16 {
        assert_eq!(burst.join_next().await.ok_or("no reply")???, "busy");
    }
    drop(overload);
    for reply in burst.join_all().await {
        assert_eq!(reply?, "1229");
    }
    assert_eq!(ask(service, 100).await?, "25");
    println!(
        "shed {} of 21 requests, and answered the others",
        pool.stats().rejected
    );
    Ok(())
}

#[test]
fn sheds_what_does_not_fit() -> Result<()> {
    main()
}
