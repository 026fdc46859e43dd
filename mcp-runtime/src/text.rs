//! Small jobs on text that messages and definitions share.

use std::borrow::Cow;

/// `text` with at most `limit` characters, ending in `…` if some were left out.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    // Unlike `char_indices`, `chars` skips many characters at a time.
    let (kept, mut rest) = (limit.saturating_sub(1), text.chars());
    if let Some(last) = kept.checked_sub(1) {
        rest.nth(last);
    }
    let end = text.len() - rest.as_str().len();
    if rest.nth(limit - kept).is_none() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", text[..end].trim_end()))
}

/// ` Did you mean `x`?` for the known name nearest to `wrong`, or nothing if none is near.
pub fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = shorten(wrong, 100).to_lowercase();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&wrong, &name.to_lowercase()), name));
    match scored.filter(|(score, _)| *score > 0.75).min_by(|left, right| right.0.total_cmp(&left.0)) {
        Some((_, name)) => format!(" Did you mean `{name}`?"),
        None => String::new(),
    }
}

/// The first `limit` items, with commas, and how many more there are.
pub fn listing(items: impl IntoIterator<Item = impl AsRef<str>>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(limit).map(|item| shorten(item.as_ref(), 80).into_owned()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The first sentence or line of a description.
pub fn summary(description: &str, limit: usize) -> Cow<'_, str> {
    let line = description.trim().lines().next().unwrap_or_default();
    let mut ends = line.match_indices(". ").map(|(end, _)| &line[..=end]);
    shorten(ends.find(|sentence| *sentence != "Deprecated.").unwrap_or(line), limit)
}

/// The lower-case words of a name or a sentence, also where they are joined in camel case.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let (letters, mut start): (Vec<(usize, char)>, usize) = (run.char_indices().collect(), 0);
        for (index, &(at, letter)) in letters.iter().enumerate().skip(1) {
            let ends_acronym = letters.get(index + 1).is_some_and(|next| next.1.is_lowercase());
            if letter.is_uppercase() && (!letters[index - 1].1.is_uppercase() || ends_acronym) {
                words.push(run[start..at].to_lowercase());
                start = at;
            }
        }
        words.push(run[start..].to_lowercase());
    }
    words
}

/// An error and its causes, on one line.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when nobody reads it any more.
pub fn note(line: impl std::fmt::Display) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Whether a header or parameter of this name is taken to hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    let innocent = ["author", "keyword", "keyboard", "monkey", "hockey", "tokeniz"];
    let name = name.to_ascii_lowercase().replace("authori", "auth");
    let name = innocent.iter().fold(name, |name, word| name.replace(word, " "));
    ["auth", "key", "token", "secret", "cookie", "password"].iter().any(|word| name.contains(word))
}

/// Whether it turns the direction of text, or is one of the tags in which text can be hidden.
pub fn is_invisible(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

/// A media type without its parameters, in lower case.
pub fn essence(media_type: &str) -> Cow<'_, str> {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    if essence.bytes().any(|byte| byte.is_ascii_uppercase()) {
        essence.to_ascii_lowercase().into()
    } else {
        essence.into()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shortened_text_has_as_many_characters_as_its_limit() {
        let shortened = [0, 1, 2, 3, 4, 5].map(|limit| super::shorten("añ日本", limit).into_owned());
        assert_eq!(shortened, ["…", "…", "a…", "añ…", "añ日本", "añ日本"]);
    }
}
