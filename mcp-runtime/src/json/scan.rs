//! Finds where the tokens of valid JSON text end.

/// Most strings are so short that calling into `memchr` would cost more than looking at them.
const SHORT: usize = 64;

/// The first quote, backslash or control character from `at` on, or the end. Looks at eight bytes at a time.
#[inline]
pub(super) fn next_to_escape(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    while let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk).map(|word| u64::from_le_bytes(*word)) {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        match (below(word, b' ') | equal(b'"') | equal(b'\\')) & (ONES << 7) {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
    (at..bytes.len()).find(|at| matches!(bytes[*at], b'"' | b'\\' | ..b' ')).unwrap_or(bytes.len())
}

/// The first quote or backslash from `at` on, which is inside a string.
#[inline]
pub(super) fn next_special(bytes: &[u8], at: usize) -> usize {
    let near = bytes.len().min(at + SHORT);
    match next_to_escape(&bytes[..near], at) {
        found if found < near => found,
        _ => memchr::memchr2(b'"', b'\\', &bytes[near..]).map_or(bytes.len(), |found| near + found),
    }
}

#[inline]
pub(super) fn end_of_string(bytes: &[u8], start: usize) -> usize {
    let mut at = next_special(bytes, start + 1);
    while bytes.get(at) == Some(&b'\\') {
        at = next_special(bytes, at + 2);
    }
    bytes.len().min(at + 1)
}

/// `None` if the container is nested deeper than `limit`.
pub(super) fn end_of_container(bytes: &[u8], start: usize, limit: usize) -> Option<usize> {
    let (mut at, mut depth) = (start, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = end_of_string(bytes, at) - 1,
            b'[' | b'{' if depth == limit => return None,
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => return Some(at + 1),
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    Some(bytes.len())
}
