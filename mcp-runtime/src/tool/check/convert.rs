//! Conversions that lose nothing.

use crate::json::{Json, Number};
use crate::tool::schema::Types;

/// `value` as one of the `wanted` types, if it says the same in that form.
pub fn convert(value: &Json, wanted: Types) -> Option<Json> {
    let fits = |candidate: &Json| wanted.contains(Types::of_value(candidate));
    match value {
        Json::String(text) => match text.parse().ok()? {
            Json::Null | Json::String(_) => None,
            parsed if fits(&parsed) => Some(parsed),
            parsed => convert(&parsed, wanted.without(Types::STRING)),
        },
        Json::Number(number) => whole(number).filter(fits).or_else(|| Some(number.as_str().into()).filter(fits)),
        Json::Bool(flag) => Some(flag.to_string().into()).filter(fits),
        _ => None,
    }
}

/// The integer that a number such as `12.0` or `1.5e3` equals.
fn whole(number: &Number) -> Option<Json> {
    const MAX_ZEROS: usize = 40;
    let (mantissa, exponent) = number.as_str().split_once(['e', 'E']).unwrap_or((number.as_str(), "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (units, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{units}{fraction}");
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0.into());
    }
    let point = i64::try_from(units.len()).ok()?.checked_add(exponent.parse().ok()?)?;
    let zeros = usize::try_from(point).ok()?.checked_sub(significant.len()).filter(|zeros| *zeros <= MAX_ZEROS)?;
    Number::parse(&format!("{sign}{}{}", significant.trim_start_matches('0'), "0".repeat(zeros))).map(Json::Number)
}
