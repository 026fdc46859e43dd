//! Says what went wrong so that a model can tell its own mistake from the upstream's, and both from ours.

use http::StatusCode;

use super::exchange::{Answer, Exchange};
use super::incoming::{Failure, FailureKind};
use crate::json::Raw;
use crate::text::shorten;
use crate::tool::{ErrorKind, Place, ToolError};

const BUSY: &str = "The upstream is busy, and the arguments are not at fault. Try again later.";
pub(super) const NOT_THE_ARGUMENTS: &str = "The arguments are not at fault: tell the user.";
const MAX_REASON: usize = 900;
const UNKNOWN_OUTCOME: &str = "The outcome is unknown: check whether it took effect before calling again.";

impl Exchange<'_> {
    pub fn failed(&self, status: Option<StatusCode>, reason: &str, advice: &str) -> ToolError {
        let operation = self.plan.operation();
        let reason = self.redactor.message(reason);
        let reason = shorten(reason.trim(), MAX_REASON);
        let with_status = status
            .map(|status| format!(" with {}", status.to_string().replace(" <unknown status code>", "")))
            .unwrap_or_default();
        let with_reason = if reason.is_empty() { String::new() } else { format!(": {reason}") };
        let message = match self.has_written {
            true => format!(
                "{operation} was accepted, but what followed failed{with_status}{with_reason}\nDo not repeat the call without checking its effect."
            ),
            false => format!("{operation} failed{with_status}{with_reason}\n{advice}"),
        };
        ToolError::of_kind(ErrorKind::Upstream { status: status.map(|status| status.as_u16()) }, message.trim_end())
    }

    pub fn refused(&self, answer: &Answer, is_write: bool) -> ToolError {
        let has_credential = self.upstream.credentials_for(self.plan).any(|credential| credential.is_secret);
        let advice = match answer.status.as_u16() {
            401 if has_credential => {
                "The upstream refused this server's credential. Other arguments will not help: tell the user."
            }
            401 => {
                "The upstream wants a credential, and this server has none for it. Other arguments will not help: tell the user."
            }
            403 if answer.retry_after().is_some() => BUSY,
            403 if has_credential => "This server's credential is not allowed to do this. Tell the user.",
            403 => "This is not allowed, perhaps because this server has no credential for it. Tell the user.",
            404 if self.plan.placed(Place::Path).next().is_none() => {
                "Check the names in the arguments. If they are right, the base URL or the route is wrong: tell the user."
            }
            404 | 410 => "Check the ids and names in the arguments.",
            408 | 429 => BUSY,
            300..400 => "The upstream gave no result.",
            400..500 => "Correct the arguments and call again.",
            _ if is_write => &format!("This is the upstream's fault, not that of the arguments. {UNKNOWN_OUTCOME}"),
            _ => "This is the upstream's fault, not that of the arguments. Try again later.",
        };
        let wait =
            answer.retry_after().map(|wait| format!(" It asks to wait {} s.", wait.as_secs())).unwrap_or_default();
        self.failed(Some(answer.status), &self.reason_in(answer), &format!("{advice}{wait}"))
    }

    /// A failure inside a success. The upstream has said that it did not do the work.
    pub fn rejected(&self, reason: &str) -> ToolError {
        let message = format!(
            "{} failed: {}\nCorrect the arguments if the reason is about them; else tell the user.",
            self.plan.operation(),
            shorten(reason, MAX_REASON)
        );
        ToolError::of_kind(ErrorKind::Upstream { status: Some(200) }, self.redactor.message(&message))
    }

    pub fn broken(&self, failure: &Failure, is_write: bool, may_have_arrived: bool) -> ToolError {
        let host = self.plan.base.as_ref().map(|base| base.authority()).unwrap_or_default();
        let (reason, advice) = match failure.kind {
            FailureKind::TooLarge if is_write => {
                (failure.cause.clone(), "The upstream has accepted the call, so do not repeat it.")
            }
            FailureKind::TooLarge => (failure.cause.clone(), "Ask for less, with a filter or a smaller page."),
            _ if may_have_arrived && is_write => (failure.cause.clone(), UNKNOWN_OUTCOME),
            FailureKind::Lost => (failure.cause.clone(), "The arguments are not at fault. Try again later."),
            _ if failure.cause.contains("InvalidContentType") => {
                (format!("{host} does not speak TLS"), "Nothing was sent. The base URL may need http://.")
            }
            _ => (
                format!("cannot reach {host}: {}", failure.cause),
                "Nothing was sent. The upstream is down, or the base URL is wrong.",
            ),
        };
        self.failed(None, &reason, advice)
    }

    fn reason_in(&self, answer: &Answer) -> String {
        let text = self.redactor.message(&self.decode(answer).0);
        match Raw::parse_any_depth(&text) {
            Ok(json) => json.to_compact(),
            Err(_) if text.contains('\0') => String::new(),
            Err(_) if answer.header(http::header::CONTENT_TYPE).is_some_and(|kind| kind.contains("html")) => {
                words_of_page(&text)
            }
            Err(_) => text,
        }
    }
}

/// The markup of an error page would use up the room for its reason.
pub(super) fn words_of_page(page: &str) -> String {
    let is_code = |tag: &str| {
        ["script", "style"]
            .iter()
            .any(|name| tag.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name)))
    };
    let texts =
        page.split('<').map(|piece| piece.split_once('>').unwrap_or(("", piece))).filter(|(tag, _)| !is_code(tag));
    texts.flat_map(|(_, text)| text.split_whitespace()).collect::<Vec<_>>().join(" ")
}
