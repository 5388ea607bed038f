//! The stdio MCP server that each host spawns. It lists the tools itself and forwards every
//! call to the daemon, without knowing what any tool does.

mod launch;
mod link;
mod mcp;
mod options;
mod stdio;

use std::process::ExitCode;

use clap::Parser;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options = options::Options::parse();
    let link = link::Link::open(options.tier());
    let (transport, host) = stdio::open();
    let server = mcp::Server::new(link, options.toolsets, host);
    match server.serve(transport).await {
        Ok(session) => {
            let _ = session.waiting().await;
            ExitCode::SUCCESS
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("termgate-mcp: {error}");
            ExitCode::FAILURE
        }
    }
}
