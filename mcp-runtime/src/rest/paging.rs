//! Finds out whether there is a next page, and how to ask for it.

use std::collections::HashSet;

use indexmap::IndexMap;
use url::Url;

use super::exchange::{Answer, Exchange};
use super::reply::Payload;
use super::request::Request;
use crate::digest::digest;
use crate::json::{Json, Object, Raw};
use crate::tool::schema::{Shape, Types};
use crate::tool::{Argument, ErrorKind, Paging, Place, Tool, ToolError, convert};

const TOTAL_HEADERS: [&str; 5] = ["x-total-count", "x-total", "total-count", "x-wp-total", "x-pagination-total-count"];

enum Next {
    Url(Url),
    Arguments(Object),
    /// There may be more, which cannot be asked for, and why.
    Stuck(String),
}

#[derive(Default)]
pub(super) struct Page {
    next: Option<Next>,
    total: Option<u64>,
}

impl Page {
    pub fn in_headers(answer: &Answer) -> Self {
        // Most replies have neither, and one pass over their few headers tells.
        if !answer.headers.keys().any(|name| name == http::header::LINK || TOTAL_HEADERS.contains(&name.as_str())) {
            return Self::default();
        }
        let total = TOTAL_HEADERS.iter().find_map(|name| answer.header(*name)?.trim().parse().ok());
        let links = answer
            .headers
            .get_all(http::header::LINK)
            .iter()
            .filter_map(|links| std::str::from_utf8(links.as_bytes()).ok());
        let next =
            links.flat_map(|links| links.split('<').filter_map(|link| link.split_once('>'))).find(|(_, parameters)| {
                let relations = parameters
                    .split(';')
                    .filter_map(|parameter| parameter.split_once('='))
                    .filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"));
                relations
                    .flat_map(|(_, kinds)| kinds.split(['"', '\'', ',', ' ']))
                    .any(|kind| kind.eq_ignore_ascii_case("next"))
            });
        Self { next: next.and_then(|(target, _)| answer.url.join(target).ok()).map(Next::Url), total }
    }
}

/// The number of the page that comes when none is asked for.
pub(super) fn first_page(tool: &Tool, page: &Argument) -> Option<u64> {
    let shape = Shape::of(&page.schema, &tool.definitions);
    page.default
        .as_ref()
        .or(shape.get("default"))
        .or(shape.get("minimum").filter(|least| **least == 1.into()))?
        .to_plain()
        .parse()
        .ok()
}

/// Whether it has a text or an item, and not only counts and flags.
fn says_something(reply: Raw<'_>) -> bool {
    let text = reply.text();
    reply.is_array() || text.contains(":\"") || text.match_indices('[').any(|(at, _)| !text[at..].starts_with("[]"))
}

fn tells_of_failure(reply: Raw<'_>) -> bool {
    reply.members().any(|(name, value)| match &*name.to_lowercase() {
        "ok" | "success" => value.text() == "false",
        name => name.starts_with("err") && !matches!(value.text(), "null" | "false" | "0" | "\"\"" | "[]" | "{}"),
    })
}

/// The values of each name.
fn query_of(url: &Url) -> IndexMap<String, Vec<String>> {
    let mut query: IndexMap<String, Vec<String>> = IndexMap::new();
    url.query_pairs().into_owned().for_each(|(name, value)| query.entry(name).or_default().push(value));
    query
}

impl Exchange<'_> {
    /// The result in `reply`, which is its list if the tool says where that is, and what it tells of paging.
    pub fn read_page<'a>(
        &self,
        reply: Raw<'a>,
        answer: &Answer,
        arguments: &Object,
    ) -> Result<(Raw<'a>, Page), ToolError> {
        let (data, mut page) = (self.open(reply, answer)?, Page::in_headers(answer));
        let Some(paging) = &self.plan.endpoint.paging else { return Ok((data, page)) };
        let at = |pointer: &Option<String>| {
            self.at(reply, pointer.as_ref()?).filter(|value| !matches!(value.text(), "null" | "false" | "\"\""))
        };
        let items = match (&paging.items, at(&paging.items)) {
            (None, _) => data,
            (_, Some(items)) => items,
            // Many APIs leave an empty list out. A reply that says anything else is passed on as it is.
            (Some(pointer), None)
                if tells_of_failure(reply)
                    || (reply.pointer(pointer).is_none() && at(&paging.next).is_none() && says_something(reply)) =>
            {
                return Ok((data, page));
            }
            _ => Raw::trusted("[]"),
        };
        page.total = at(&paging.total).and_then(|total| total.to_plain().parse().ok()).or(page.total);
        let next = at(&paging.next);
        let (count, says_last) = (items.items().count() as u64, paging.next.is_some() && next.is_none());
        let number = |name: &String, first: u64| {
            arguments.get(name).and_then(|value| value.to_plain().parse().ok()).unwrap_or(first)
        };
        let is_before_end = |seen: u64| count > 0 && !says_last && page.total.is_none_or(|total| seen < total);
        let step = match paging {
            Paging { cursor: Some(name), .. } => next.map(|cursor| (name, cursor.to_plain().into_owned())),
            Paging { offset: Some(name), .. } => Some(number(name, 0).saturating_add(count))
                .filter(|seen| is_before_end(*seen))
                .map(|seen| (name, seen.to_string())),
            Paging { page: Some(name), .. } => {
                let first = self.plan.tool.argument(name).and_then(|page| first_page(&self.plan.tool, page));
                let current = number(name, first.unwrap_or(1));
                is_before_end(current.max(1).saturating_mul(count))
                    .then(|| (name, current.saturating_add(1).to_string()))
            }
            _ => {
                page.next = next.and_then(|url| answer.url.join(&url.to_plain()).ok()).map(Next::Url).or(page.next);
                return Ok((items, page));
            }
        };
        page.next = step.and_then(|(name, text)| {
            let (mut next, value) = (arguments.clone(), self.typed(self.plan.tool.argument(name)?, &text));
            let is_new = arguments.get(name) != Some(&value);
            next.insert(name, value);
            if is_new {
                Some(Next::Arguments(next))
            } else {
                (count > 0).then(|| Next::Stuck("the upstream gives the same cursor again".into()))
            }
        });
        Ok((items, page))
    }

    /// Appends further pages to `list`, up to the tool's limit. A page or a link that comes twice ends it.
    pub async fn collect(
        &mut self,
        mut list: String,
        page: &mut Page,
        first: &Request,
        arguments: &Object,
    ) -> Result<String, ToolError> {
        let limit = self.plan.endpoint.paging.as_ref().and_then(|paging| paging.collect).unwrap_or(1);
        let (mut seen, mut count) = (
            HashSet::from([digest(&[list.as_bytes()]), digest(&[first.url.as_str().as_bytes()])]),
            Raw::trusted(&list).items().count(),
        );
        for number in 1..limit {
            if !list.starts_with('[')
                || list.len() > self.context.limits().reply_bytes
                || page.total.is_some_and(|total| count as u64 >= total)
            {
                break;
            }
            self.context.progress(number as f64, limit as f64, format!("{count} items so far"));
            let (answer, arguments) = match page.next.take() {
                Some(Next::Url(url)) if !super::reach::same_origin(&url, &first.url) => {
                    // A server behind a proxy often names its inner host. The query is what counts.
                    let mut here = first.url.clone();
                    here.set_query(url.query());
                    if url.path() != first.url.path() || !seen.insert(digest(&[here.as_str().as_bytes()])) {
                        page.next = Some(Next::Url(url));
                        break;
                    }
                    (self.read(here, first).await, arguments.clone())
                }
                Some(Next::Url(url)) if seen.insert(digest(&[url.as_str().as_bytes()])) => {
                    (self.read(url, first).await, arguments.clone())
                }
                Some(Next::Arguments(next)) => (self.perform(&self.plan.request(&next)?).await, next),
                next => {
                    page.next = next.map(|_| Next::Stuck("the upstream's links lead in a circle".into()));
                    break;
                }
            };
            let mut answer = match answer {
                // Some APIs answer so past the last page.
                Err(error) if matches!(error.kind(), ErrorKind::Upstream { status: Some(404) }) => {
                    page.next = Some(Next::Stuck("the next page was not found".into()));
                    break;
                }
                answer => answer?,
            };
            page.next = Some(Next::Stuck("the next page is not a list".into()));
            let Payload::Json(reply) = self.payload(&mut answer)? else { break };
            let (items, following) = self.read_page(Raw::trusted(&reply), &answer, &arguments)?;
            if !items.is_array() {
                break;
            }
            if items.items().next().is_some() {
                if !seen.insert(digest(&[items.text().as_bytes()])) {
                    page.next = Some(Next::Stuck("the upstream sends the same page again".into()));
                    break;
                }
                list.pop();
                list.extend([if count > 0 { "," } else { "" }, &items.text()[1..]]);
                count += items.items().count();
            }
            *page = Page { total: following.total.or(page.total), ..following };
        }
        if page.total.is_some_and(|total| count as u64 >= total) {
            page.next = None;
        }
        Ok(list)
    }

    /// The `_page` note.
    pub fn page_note(&self, page: Page, sent: &Url, arguments: &Object) -> Option<Json> {
        let mut note = Object::new();
        let next = page.next.map(|next| match next {
            Next::Arguments(next) => Ok(next),
            Next::Url(url) => self.arguments_for(&url, sent, arguments),
            Next::Stuck(reason) => Err(reason),
        });
        match next {
            Some(Ok(mut next)) => {
                next.retain(|name, _| self.plan.tool.argument(name).is_none_or(Argument::is_offered));
                note.insert("next", next);
            }
            Some(Err(need)) => {
                note.insert("more", format!("There may be more pages, but this tool cannot ask for them: {need}."))
            }
            None => {}
        }
        page.total.into_iter().for_each(|total| note.insert("total", total));
        let masked = |note: Object| Raw::trusted(&self.redactor.json(Json::from(note).to_text())).to_json();
        (!note.is_empty()).then(|| masked(note))
    }

    /// The arguments whose request has the query of `next`.
    fn arguments_for(&self, next: &Url, sent: &Url, arguments: &Object) -> Result<Object, String> {
        let (linked, sent) = (query_of(next), query_of(sent));
        let is_credential =
            |name: &str| self.plan.credentials.iter().any(|credential| credential.auth.target().1 == name);
        let argument = |name: &str| self.plan.placed(Place::Query).find(|argument| argument.wire_name() == name);
        // Text that is not UTF-8 cannot be given back, and is a filter that the link only repeats.
        let is_legible = |values: &[String]| values.iter().all(|value| !value.contains('\u{fffd}'));
        let changed: Vec<_> = linked
            .iter()
            .filter(|(name, values)| sent.get(*name) != Some(values) && !is_credential(name) && is_legible(values))
            .collect();
        // A link may leave a filter out because its cursor holds it. A page number does not.
        let holds_filters = changed.iter().all(|(name, _)| argument(name).is_some())
            && changed.iter().flat_map(|(_, values)| *values).any(|value| value.parse::<u32>().is_err());
        let mut following = arguments.clone();
        for argument in self.plan.placed(Place::Query).filter(|argument| argument.is_offered()) {
            let [new, old] =
                [&linked, &sent].map(|query| query.get(argument.wire_name()).map_or(&[][..], Vec::as_slice));
            let items = Shape::of(&argument.schema, &self.plan.tool.definitions).child("items");
            match (new, items) {
                _ if new == old || !is_legible(new) => {}
                ([], _) if !argument.required && holds_filters => drop(following.remove(&argument.name)),
                // Beside a cursor, a list only filters. That the upstream spells it in another way changes nothing.
                (_, Some(_)) if !old.is_empty() && (new.is_empty() || changed.len() > 1) => {}
                (_, Some(items)) => following.insert(
                    &argument.name,
                    new.iter().map(|text| as_type(text, items.likely_types())).collect::<Json>(),
                ),
                ([.., last], None) => following.insert(&argument.name, self.typed(argument, last)),
                ([], None) => {}
            }
        }
        if following != *arguments {
            return Ok(following);
        }
        match changed.first() {
            Some((name, values)) => Err(format!(
                "it has no argument for the query parameter {name}={}",
                crate::text::shorten(&values.join(","), 200)
            )),
            None => Err(format!("the next is at {}", crate::text::shorten(next.path(), 200))),
        }
    }

    fn typed(&self, argument: &Argument, text: &str) -> Json {
        as_type(text, Shape::of(&argument.schema, &self.plan.tool.definitions).likely_types())
    }
}

fn as_type(text: &str, types: Types) -> Json {
    let text = Json::from(text);
    Some(&text).filter(|_| !types.contains(Types::STRING)).and_then(|text| convert(text, types)).unwrap_or(text)
}
