use termgate::auditing::Decider;
use termgate_proto::values::{Level, RequestId};

use super::browser::Browser;
use super::*;

const MARKUP: &str = r#"</pre></script><img src=x onerror="document.title='ran'"><!-- &amp;"#;

fn history(world: &World) {
    let scribe = Scribe::new(world, |_| {});
    scribe.log(Entry {
        timestamp: "2025-01-02T09:30:00.000Z".into(),
        imported: true,
        ..command("git status")
    });
    scribe.log(Entry::new("share", Event::Success).decided(Some(Decider::Menu)));
    let marked = Entry {
        tool: "<b>tool".into(),
        host: Some(MARKUP.into()),
        cwd: Some(MARKUP.into()),
        ..command(MARKUP)
    };
    picture_of(&scribe.ran(marked, "", MARKUP));
    scribe.log(
        Entry { outcome: Event::Denied, ..command("git push --force") }
            .decided(Some(Decider::Dialog)),
    );
    scribe.log(Entry { exit_code: Some(2), duration_ms: Some(4200), ..command("make lint") });
    let request = Entry {
        request_id: Some(RequestId::random()),
        level: Some(Level::RequiresApproval),
        cwd: Some("/home/me/shop".into()),
        ..command("npm run deploy")
    };
    scribe.log(Entry { outcome: Event::Pending, ..request.clone() });
    scribe.log(
        Entry { outcome: Event::Approved, ..request.clone() }.decided(Some(Decider::Notification)),
    );
    let before = "~/shop ❯ ls\nREADME.md\tcafé.txt\tПривет\t日本語\n~/shop ❯";
    let after = format!(
        "{before} npm run deploy\nusing {}\n┌────────┬───────┐\n│ bundle │ 84 kB │\n└────────┴───────┘\n✓ Uploaded gypsy_jq.js → production\n~/shop took 1s ❯",
        made_up_token()
    );
    let done = Entry { exit_code: Some(0), duration_ms: Some(812), ..request }
        .decided(Some(Decider::Notification));
    picture_of(&scribe.ran(done, before, &after));
}

#[test]
fn the_report_works_in_chromium() {
    let world = World::new("");
    history(&world);
    assert_has(world.cli_ok(&["log", "report", "log.html"]), "Wrote 8 entries");
    let mut page = Browser::open(&world, &world.home.join("log.html"));
    let commands = ["npm run deploy", "make lint", "git push --force", MARKUP, "git status"];
    assert_eq!(page.texts("summary code"), commands);
    assert_has(&page.texts("#chain")[0], "intact");

    page.value("document.querySelector('summary').click(); document.images[0].decode()");
    assert_has(page.texts("ins").concat(), "+ using [masked]\n");
    assert_eq!(page.texts("del"), ["- ~/shop ❯\n"]);
    let mut backgrounds = Vec::new();
    for (scheme, width) in [("light", 1100), ("dark", 1100), ("light", 390)] {
        page.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        page.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
        );
        backgrounds.push(page.value("getComputedStyle(document.body).backgroundColor"));
        assert_eq!(page.value("document.documentElement.scrollWidth <= innerWidth"), true);
        page.screenshot(&format!("report-{scheme}-{width}.png"));
    }
    assert_ne!(backgrounds[0], backgrounds[1]);

    page.value("document.querySelectorAll('details').forEach(item => item.open = true)");
    assert_has(page.texts("ins").concat(), MARKUP);
    let census = "[document.title, document.images.length, document.scripts.length, performance.getEntriesByType('resource').length]";
    assert_eq!(page.value(census), json!(["termgate audit log", 2, 1, 0]));

    for (typed, found) in [("UPLOADED npm", &commands[..1]), ("onerror", &[MARKUP]), ("zzz", &[])] {
        page.value(
            "document.querySelector('input').focus(); document.querySelector('input').select()",
        );
        page.call("Input.insertText", json!({"text": typed}));
        assert_eq!(page.texts("summary code"), found);
    }
    assert_eq!(page.texts("#nothing, h2"), ["No entries match."]);
    page.value(
        "search.value = ''; show.value = 'stopped'; show.dispatchEvent(new Event('change'))",
    );
    assert_eq!(page.texts("summary code"), ["git push --force"]);
}

#[test]
fn a_report_owns_up_to_tampering_and_overwrites_only_a_page() {
    let world = World::new("");
    history(&world);
    sql(&world, "DELETE FROM audit WHERE sequence = 2");
    assert_has(
        world.cli_ok(&["log", "report", "log.html", "--outcome", "denied"]),
        "Wrote 1 entry",
    );
    assert_has(world.file("log.html"), "does not verify.</b><ul><li>entry 2 was removed");
    assert_has(world.cli_error(&["log", "report", ".bash_profile"]), "no HTML file");
    assert_has(world.cli_error(&["log", "report", "nowhere/log.html"]), "cannot write");
}
