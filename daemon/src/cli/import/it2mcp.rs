//! Takes over an it2mcp `config.yaml`: its tiers and tagging, and its lists of commands.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use termgate_proto::catalogue::Tier;
use termgate_proto::paths::Paths;
use termgate_proto::values::Level;
use toml_edit::DocumentMut;
use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

use crate::files;
use crate::settings::{Settings, read_file};
use crate::text::visible;

/// Each alias can multiply a document's size, and each level takes stack.
const MAX_ALIASES: usize = 8;
const MAX_DEPTH: usize = 32;

/// What a file comes to.
#[derive(Default)]
struct Takeover {
    tier: Option<Tier>,
    sharing: Option<&'static str>,
    rules: Vec<(String, Level)>,
    skipped: Vec<String>,
}

pub fn is_config(file: &Path) -> bool {
    file.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
}

pub fn import(paths: &Paths, file: &Path) -> Result<()> {
    let Takeover { tier, sharing, rules, skipped } =
        read(file).with_context(|| format!("cannot import {}", file.display()))?;
    let settings = Settings::new(paths);
    settings.faults().into_iter().next().map_or(Ok(()), Err)?;
    let mut config: DocumentMut = settings.text("config.toml").parse()?;
    let mut report = Vec::new();
    for (key, value) in
        [("max_tier", tier.map(|it| it.to_string())), ("sharing", sharing.map(String::from))]
    {
        let Some(value) = value else { continue };
        report.push(format!("set      {key} = \"{value}\", for every host and terminal"));
        let mut value = toml_edit::Value::from(value);
        if let Some(old) = config.get(key).and_then(|item| item.as_value()) {
            *value.decor_mut() = old.decor().clone();
        }
        config[key] = value.into();
    }
    if !report.is_empty() {
        files::private_dir(&paths.config_dir)?;
        files::replace(&paths.config_dir.join("config.toml"), config.to_string().as_bytes())?;
    }
    report.extend(skipped.iter().map(|what| format!("skipped  {}", visible(what))));
    let tier = tier.unwrap_or(Tier::Read);
    report.push(format!(
        "In the host's settings, run: termgate-mcp --toolsets terminal,layout --allow {tier}"
    ));
    writeln!(stdout(), "{}", report.join("\n"))?;
    if rules.is_empty() {
        return Ok(());
    }
    let rule = |(pattern, level)| json!({"pattern": pattern, "level": level, "description": "From it2mcp"});
    let list = tempfile::NamedTempFile::new()?;
    serde_json::to_writer(
        &list,
        &json!({"patterns": rules.into_iter().map(rule).collect::<Vec<_>>()}),
    )?;
    super::rules(paths, list.path())
}

fn read(file: &Path) -> Result<Takeover> {
    let text = read_file(file).map_err(|cause| anyhow!(cause))?.context("there is no such file")?;
    check_limits(&text)?;
    let documents = YamlLoader::load_from_str(&text).context("it is not valid YAML")?;
    let [Yaml::Hash(settings)] = &documents[..] else { bail!("it is not one mapping of settings") };
    let (mut takeover, mut is_it2mcp) = (Takeover::default(), false);
    for (key, value) in settings {
        match key.as_str().unwrap_or("?") {
            "permissions" => takeover.permissions(value)?,
            "require_tag" => {
                let is_required = switch(value).context("require_tag is neither true nor false")?;
                takeover.sharing = Some(if is_required { "tagged" } else { "all" });
            }
            "commands" => takeover.commands(value)?,
            "audit_log" => takeover.skip("audit_log: termgate always keeps its own log"),
            "redact" => takeover
                .skip("redact: termgate always masks; add patterns under [mask] in config.toml"),
            other => {
                takeover.skip(&format!("{other}: termgate has no such setting"));
                continue;
            }
        }
        is_it2mcp = true;
    }
    ensure!(is_it2mcp, "it has none of it2mcp's settings, such as permissions or require_tag");
    if takeover.sharing.is_none() {
        takeover.skip("require_tag: it is not there; for tags to count, set sharing = \"tagged\"");
    }
    Ok(takeover)
}

fn check_limits(text: &str) -> Result<()> {
    use TokenType::*;
    let (mut aliases, mut depth) = (0, 0_usize);
    for token in Scanner::new(text.chars()) {
        match token.1 {
            Alias(_) => aliases += 1,
            BlockSequenceStart | BlockMappingStart | FlowSequenceStart | FlowMappingStart => {
                depth += 1
            }
            BlockEnd | FlowSequenceEnd | FlowMappingEnd => depth = depth.saturating_sub(1),
            _ => {}
        }
        ensure!(aliases <= MAX_ALIASES, "it has more than {MAX_ALIASES} aliases");
        ensure!(depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
    }
    Ok(())
}

impl Takeover {
    fn skip(&mut self, why: &str) {
        self.skipped.push(why.into());
    }

    /// Each of termgate's tiers includes those below it, so the list counts up to its first gap.
    fn permissions(&mut self, list: &Yaml) -> Result<()> {
        let names = words(list).context("permissions is not a list of names")?;
        let listed: Vec<Tier> = names
            .iter()
            .map(|name| name.parse())
            .collect::<Result<_, _>>()
            .context("permissions")?;
        let above_read = [Tier::Interact, Tier::Destructive].into_iter();
        let tier = above_read.take_while(|tier| listed.contains(tier)).last().unwrap_or(Tier::Read);
        if listed.iter().any(|other| *other > tier) {
            self.skip("permissions: destructive, since it would allow interact too");
        }
        self.tier = Some(tier);
        Ok(())
    }

    fn commands(&mut self, section: &Yaml) -> Result<()> {
        ensure!(section.is_hash() || section.is_null(), "commands is not a mapping");
        if switch(&section["enabled"]) == Some(false) {
            self.skip("commands: its lists were switched off, and termgate judges every command");
            return Ok(());
        }
        for (key, level) in [("deny", Level::Forbidden), ("allow", Level::Safe)] {
            let globs = words(&section[key])
                .with_context(|| format!("commands.{key} is not a list of text"))?;
            self.rules.extend(globs.iter().map(|glob| (pattern(glob.trim()), level)));
        }
        Ok(())
    }
}

/// it2mcp reads YAML 1.1, where these words count as well.
fn switch(value: &Yaml) -> Option<bool> {
    value.as_bool().or_else(|| match &*value.as_str()?.to_lowercase() {
        "yes" | "on" | "true" => Some(true),
        "no" | "off" | "false" => Some(false),
        _ => None,
    })
}

fn words(list: &Yaml) -> Option<Vec<&str>> {
    match list {
        Yaml::Null | Yaml::BadValue => Some(Vec::new()),
        _ => list.as_vec()?.iter().map(Yaml::as_str).collect(),
    }
}

/// With a wildcard it matches a whole command, and without one its first words.
fn pattern(glob: &str) -> String {
    if !glob.contains(['*', '?']) {
        return format!("^{}( |$)", regex::escape(glob));
    }
    let (mut pattern, mut rest) = (String::from("^"), glob);
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        match (next, rest.split_once(']').filter(|(set, _)| !set.is_empty())) {
            ('*', _) => pattern.push_str(".*"),
            ('?', _) => pattern.push('.'),
            ('[', Some((set, after))) => {
                let (not, set) = set.strip_prefix('!').map_or(("", set), |set| ("^", set));
                pattern.push_str(&format!("[{not}{}]", regex::escape(set).replace("\\-", "-")));
                rest = after;
            }
            _ => pattern.push_str(&regex::escape(&next.to_string())),
        }
    }
    pattern + "$"
}
