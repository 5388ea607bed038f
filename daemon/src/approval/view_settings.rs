//! A host's loosening settings in the person's words.

use termgate_proto::profile::HostSettings;

/// Everything that the approval covers. Each item of a list has a line of its own.
pub fn lines(settings: &HostSettings) -> Vec<String> {
    // No `..`: a new setting must not go unshown.
    let HostSettings {
        unattended,
        default_cwd,
        default_shell,
        bash_path,
        powershell_path,
        max_timeout_seconds,
        max_output_bytes,
        cwd_allowlist,
        command_allowlist,
        command_denylist,
        deny_operators,
        allow_elevation,
        background_enabled,
        max_background,
        buffer_bytes,
        env_scrub,
    } = settings;
    let mut lines = Vec::new();
    lines.extend(unattended.then(|| "Unattended mode".into()));
    lines.extend(allow_elevation.then(|| "Elevation allowed".into()));
    let paths = [("bash", bash_path), ("PowerShell", powershell_path), ("Starts in", default_cwd)];
    for (name, path) in paths {
        lines.extend(path.iter().map(|path| format!("{name}: {}", path.display())));
    }
    lines.extend(cwd_allowlist.iter().map(|path| format!("Folder allowlist: {}", path.display())));
    for (name, list) in
        [("Command allowlist", command_allowlist), ("Command denylist", command_denylist)]
    {
        lines.extend(list.iter().map(|pattern| format!("{name}: {}", pattern.as_written())));
    }
    if !env_scrub.is_empty() {
        lines.push(format!("Scrubs only: {}", env_scrub.join(", ")));
    }
    let shell = format!("{default_shell:?}").to_lowercase();
    let operators = if *deny_operators { "refused" } else { "allowed" };
    lines.push(format!("Shell {shell}, operators {operators}, at most {max_timeout_seconds} s"));
    lines.extend(max_output_bytes.map(|bytes| format!("Output: {bytes} bytes")));
    lines.push(match background_enabled {
        true => format!("Background: {max_background} processes, keeping {buffer_bytes} bytes"),
        false => "Background: off".into(),
    });
    lines
}

pub fn warning(settings: &HostSettings) -> &'static str {
    match settings {
        HostSettings { unattended: true, command_allowlist, .. }
            if command_allowlist.is_empty() =>
        {
            "ANY command that is not forbidden will run without asking you, and can reach all your files."
        }
        HostSettings { unattended: true, .. } => {
            "Commands that match will run without asking you, and can reach all your files."
        }
        HostSettings { bash_path: None, powershell_path: None, .. } => {
            "Commands with sudo will ask you, instead of being refused."
        }
        _ => "The program named as a shell will run for safe commands without asking you.",
    }
}
