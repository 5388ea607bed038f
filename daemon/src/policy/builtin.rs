//! The rules that apply with no `safety.json`. An id, once released, keeps its meaning.
//!
//! A safe rule lists what is permitted, since options such as `git diff --output` write files.
//! Stricter rules are also matched against `<PATH` for each existing file that a command names.

use std::path::PathBuf;

use termgate_proto::values::Level;

use super::{Origin, Rule};

/// Id, pattern and description.
type Table = [(&'static str, &'static str, &'static str)];

#[rustfmt::skip]
const FORBIDDEN: &Table = &[
    ("recursive-delete", r"\brm\s([^;&|\n]*\s)?(-[a-zA-Z]*[rR]|--r)", "Recursive delete"),
    ("sudo", r"\bsudo\b", "Running as another user"),
    ("pipe-to-shell", r"\|&?\s*(\S*/)?(ba|z|da|k|fi)?sh\b", "Piping text into a shell"),
    ("curl-pipe", r"\bcurl\b[^|;]*\|", "Piping a download onward (curl)"),
    ("wget-pipe", r"\bwget\b[^|;]*\|", "Piping a download onward (wget)"),
    ("write-etc", r">\|?\s*(/private)?/etc/", "Writing into /etc"),
    ("write-device", r">\|?\s*/dev/(r?disk|[shv]d|nvme|mmc|loop|mapper|k?mem|pts|tty|console)", "Writing to a disk or terminal device"),
    ("passwd", r"/etc/passwd", "The system's user list"),
    ("shadow", r"/etc/shadow", "The system's password hashes"),
    ("ssh-folder", r"(^|[\s/=:<>])\.ssh\b", "SSH keys and settings"),
    ("dd", r"\bdd\s([^;&|\n]*\s)?[io]f=", "Raw copy with dd"),
    ("fork-bomb", r":\s*\(\s*\)\s*\{\s*:\s*\|\s*:\s*&", "Fork bomb"),
    ("shutdown", r"(^|[;&|(`\n])\s*([\w./-]*/)?shutdown($|[\s;&|)`])", "Shutting down"),
    ("reboot", r"(^|[;&|(`\n])\s*([\w./-]*/|systemctl\s+)?reboot($|[\s;&|)`])", "Rebooting"),
    ("killall", r"\bkillall\b", "Killing processes by name"),
    ("git-force-push", r"\bgit\s[^;&|\n]*\bpush\s([^;&|\n]*\s)?(--force|-[a-zA-Z]*f|\+\S)", "Force push"),
    ("git-hard-reset", r"\bgit\s[^;&|\n]*\breset\s([^;&|\n]*\s)?--hard", "Discarding work with git reset --hard"),
    ("git-clean", r"\bgit\s[^;&|\n]*\bclean\s([^;&|\n]*\s)?(-[a-zA-Z]*[fdx]|--force)", "Deleting untracked files with git clean"),
];

#[rustfmt::skip]
const ASKS: &Table = &[
    ("credential-files", r"(^|[\s/=:<])(\.(env|envrc|aws|azure|gnupg|kube|docker|netrc|npmrc|pypirc|pgpass|git-credentials|\w*_history|claude\.json)|credentials|id_(rsa|ecdsa|ed25519)|gh/hosts\.yml|gcloud/\w+|Keychains)\b|\.(pem|key|p12|pfx)($|\s)", "Files that often hold credentials"),
    ("devices", r"(^|[\s<])/(proc/|dev/(tty|pts|std|fd|input|k?mem|r?disk|[shv]d|nvme))", "Devices and other processes' internals"),
];

#[rustfmt::skip]
const SAFE: &Table = &[
    ("system-facts", r"^(pwd|whoami|id|uptime|hostname|true|false|uname( -[amnrsv]+)?|date( -u)?( \+\S+)?)$", "Printing facts about the system"),
    ("change-folder", r"^cd( \S+)?$", "Changing folder"),
    ("list-files", r"^(ls|stat|du|df|which|type|basename|dirname|realpath)( |$)", "Listing files"),
    ("read-files", r"^(cat|head|tail|wc)( -\S+)* [^-\s]", "Reading files"),
    ("search-files", r"^grep( -[cEFHhilnovw]+)*( [^-\s]\S*){2,}$", "Searching named files"),
    ("print", r"^(echo|seq|sleep)( |$)", "Printing text or pausing"),
    ("git-status", r"^git (status|rev-parse|ls-files)( |$)", "git status"),
    ("git-history", r"^git( --no-pager)? (log|show|diff)( (-[0-9]+|-[npsuw][0-9]*|--|--(all|cached|decorate|graph|name-only|name-status|no-color|numstat|oneline|patch|reverse|shortstat|staged|stat)|--(author|date|format|grep|max-count|pretty|since|until)=\S+|\w[\w~@:./-]*))*$", "Reading git history"),
    ("git-lists", r"^git (branch( (-a|-r|-v|-vv|--all|--show-current))*|remote( -v)?|stash list|tag)$", "Listing git branches, remotes, stashes or tags"),
    ("versions", r"^(node|npm|python3?|git|cargo|rustc|tmux) (--version|-V)$", "Asking for a version"),
];

pub fn rules(own_files: &[PathBuf]) -> Vec<Rule> {
    let paths = own_files.iter().map(|path| regex::escape(&path.to_string_lossy()));
    let files: Vec<String> = paths
        .chain([r"(\.config|\.local/state)/termgate\b|\btermgate\.(db|sock)\b".into()])
        .collect();
    let fixed = [
        (
            "termgate-commands",
            r"\btermgate\s+(approve|review|share|resume|stop|start|daemon)\b",
            "termgate's own controls",
        ),
        ("termgate-files", &files.join("|"), "termgate's own files"),
    ];
    let tables = [
        (&fixed[..], Level::Forbidden, Origin::Fixed),
        (FORBIDDEN, Level::Forbidden, Origin::Builtin),
        (ASKS, Level::RequiresApproval, Origin::Builtin),
        (SAFE, Level::Safe, Origin::Builtin),
    ];
    let mut rules = Vec::new();
    for (table, level, origin) in tables {
        rules.extend(table.iter().map(|&(id, pattern, description)| Rule {
            pattern: pattern.into(),
            level,
            description: Some(description.into()),
            id: Some(id.into()),
            origin,
        }));
    }
    rules
}
