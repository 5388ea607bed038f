//! The termgate daemon and the person's command line. `docs/architecture.md` maps the modules.

mod action;
mod approval;
mod audit;
mod cli;
mod files;
mod gate;
mod host;
mod os;
mod policy;
mod server;
mod service;
mod settings;
mod store;
mod terminal;
mod text;
mod tools;
mod ui;

pub use cli::main;
