//! The review dialog. It takes the keyboard, so it opens only when the person has asked for that.

use termgate_proto::control::Choice;
use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::RequestId;

use super::card::Card;
use super::wording::{offer_lines, term_label, terms};
use crate::gate::{Consent, Gate};
use crate::keyed_lock::KeyedLock;
use crate::os::Clicked;
use crate::os::dialog::{self, Pressed, Sheet};
use crate::text::{abridged, visible};

/// Returns whether it was allowed. The dialog closes if the request is answered elsewhere.
pub async fn request(gate: &Gate, id: RequestId) -> Result<bool, Failure> {
    static OPEN: std::sync::LazyLock<KeyedLock> = std::sync::LazyLock::new(KeyedLock::default);
    let Some(_only_one) = futures_util::FutureExt::now_or_never(OPEN.lock(&id.to_string())) else {
        return Ok(false);
    };
    let Some(view) = gate.pending().into_iter().find(|view| view.id == id) else {
        return Ok(false);
    };
    let card = Card::of(&view);
    let (mut text, mut labels, mut choices) = (card.sheet(), Vec::new(), Vec::new());
    for (number, offer) in (1..).zip(&view.offers) {
        let heading = if number == 1 { "\n\nFor a while, you can also:" } else { "" };
        text += &format!("{heading}\n{}", offer_lines(&format!("{number}. "), offer).join("\n"));
        let mark = if offer.warning.is_some() { "⚠ " } else { "" };
        for term in terms(offer) {
            labels.push(format!(
                "{number}. {mark}Allow {} {}",
                abridged(&offer.label, 60),
                term_label(term, offer)
            ));
            choices.push(Choice { offer: offer.key.clone(), term });
        }
    }
    let sheet =
        Sheet { title: format!("{}?", card.title), text, choices: labels, takes_reason: true };
    let (pressed, click) = tokio::select! {
        answer = ask(gate, &sheet) => answer?,
        () = gate.answered(id) => return Ok(false),
    };
    let consent = Consent::by_click(&click);
    match pressed {
        Pressed::Allow(choice) => {
            gate.approve(id, choice.and_then(|at| choices.get(at).cloned()), consent).map(|()| true)
        }
        Pressed::Deny(reason) => gate.deny(id, consent.decider(), reason).map(|()| false),
        Pressed::Later => Ok(false),
    }
}

/// For something that the command line has asked for, such as "share /dev/pts/3 with agents".
pub async fn confirm(gate: &Gate, deed: &str) -> Result<Consent, Failure> {
    let text = format!(
        "A termgate command asks to {}.\n\nAllow it only if you ran that command.",
        visible(deed)
    );
    let sheet =
        Sheet { title: "Was this you?".into(), text, choices: Vec::new(), takes_reason: false };
    match ask(gate, &sheet).await? {
        (Pressed::Allow(_), click) => Ok(Consent::by_click(&click)),
        _ => Err(not_allowed()),
    }
}

pub fn not_allowed() -> Failure {
    Failure::new(
        Code::Denied,
        "it was not allowed in termgate's dialog",
        "Answer there, or in the menu",
    )
}

async fn ask(gate: &Gate, sheet: &Sheet) -> Result<(Pressed, Clicked), Failure> {
    let answer =
        gate.stopping.run_until_cancelled(dialog::ask(sheet)).await.ok_or_else(not_allowed)?;
    answer.map_err(|error| {
        let hint = "Use the menu, or set approval.cli = \"always\" in config.toml";
        Failure::new(Code::Unsupported, format!("the dialog cannot be shown: {error}"), hint)
    })
}
