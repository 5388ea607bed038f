//! Replays a coding agent's runs through policy and grants, and counts the prompts. It only judges
//! commands, and never runs them.
//!
//! `cargo bench --bench grants -- FILE` reads one `{"run", "command"}` a line. Each run starts in an
//! empty project with no grants, and keeps those that it gains. `--list` prints each command that
//! still prompts with every grant.

use std::error::Error;
use std::path::Path;

use termgate::judging::{Circumstances, Disk, Offer, Places, Policy, Scope, Syntax};
use termgate_proto::values::Level;

#[derive(serde::Deserialize)]
struct Row {
    run: String,
    command: String,
}

/// Which of the offers the person takes.
type Person = fn(Vec<Offer>) -> Option<Offer>;

const PEOPLE: [(&str, Person); 3] = [
    ("no grants", |_| None),
    ("all but edit-and-run", |offers| {
        let runs = |scope: &Scope| matches!(scope, Scope::EditAndRun { .. });
        offers.into_iter().rfind(|offer| !offer.scopes.iter().any(runs))
    }),
    ("with edit-and-run", |mut offers| offers.pop()),
];

fn main() -> Result<(), Box<dyn Error>> {
    let Some(path) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) else {
        println!("Give the path of the agent commands to replay");
        return Ok(());
    };
    let rows = std::fs::read_to_string(path)?;
    let rows: Vec<Row> = rows.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let scratch = tempfile::tempdir()?;
    let home = scratch.path().canonicalize()?;
    let project = home.join("project");
    std::fs::create_dir(&project)?;
    let policy = Policy::built_in(Places { home, ..Places::default() });
    let lists = std::env::args().any(|argument| argument == "--list");

    println!("{} commands in {} runs", rows.len(), rows.chunk_by(|a, b| a.run == b.run).count());
    println!(
        "{:<22} {:>8} {:>7} {:>10} {:>20}",
        "", "prompts", "", "forbidden", "prompts or forbidden"
    );
    for (at, (name, person)) in PEOPLE.into_iter().enumerate() {
        let levels = replay(&policy, &project, &rows, person, lists && at + 1 == PEOPLE.len());
        let count = |level| levels.iter().filter(|&&other| other == level).count();
        let share = |count: usize| format!("{:.1}%", 100.0 * count as f64 / rows.len() as f64);
        let (asks, forbidden) = (count(Level::RequiresApproval), count(Level::Forbidden));
        println!(
            "{name:<22} {asks:>8} {:>7} {forbidden:>10} {:>20}",
            share(asks),
            share(asks + forbidden)
        );
    }
    Ok(())
}

fn replay(
    policy: &Policy,
    project: &Path,
    rows: &[Row],
    person: Person,
    lists: bool,
) -> Vec<Level> {
    let mut levels = Vec::new();
    for run in rows.chunk_by(|a, b| a.run == b.run) {
        let mut grants = Vec::new();
        for Row { command, .. } in run {
            let given = Circumstances {
                grants: &grants,
                ..Circumstances::new(Syntax::Bash, Some(project))
            };
            let verdict = policy.judge(command, &given, &Disk);
            if verdict.level == Level::RequiresApproval {
                if lists {
                    eprintln!("{}", verdict.reason);
                }
                let taken = person(policy.offers(command, &given, &Disk));
                grants.extend(taken.into_iter().flat_map(|offer| offer.scopes));
            }
            levels.push(verdict.level);
        }
    }
    levels
}
