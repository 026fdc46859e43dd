//! Finds what is wrong with the paging, polling or envelope that a tool declares.

use super::paging::first_page;
use crate::tool::{Endpoint, Tool, check_pointers};
use crate::{Error, parse_duration};

pub(super) fn check(tool: &Tool, endpoint: &Endpoint) -> Result<(), Error> {
    let mut pointers: Vec<&String> = Vec::new();
    if let Some(envelope) = &endpoint.envelope {
        pointers.extend(envelope.pointers());
    }
    if let Some(paging) = &endpoint.paging {
        pointers.extend([&paging.next, &paging.items, &paging.total].into_iter().flatten());
        if let Some(name) = [&paging.cursor, &paging.page, &paging.offset]
            .into_iter()
            .flatten()
            .find(|name| tool.offered().all(|each| each.name != **name))
        {
            let hint = crate::text::suggestion(name, tool.offered().map(|argument| argument.name.as_str()));
            return Err(Error::new(format!(
                "`paging` names the argument `{name}`, which the tool does not have.{hint}"
            )));
        }
        if let Some(page) = paging
            .page
            .as_ref()
            .and_then(|name| tool.argument(name))
            .filter(|page| !page.required && first_page(tool, page).is_none())
        {
            return Err(Error::new(format!(
                "pages may count from 0 or from 1: give `{}` the first as its `default`",
                page.name
            )));
        }
        if paging.cursor.is_some() && paging.next.is_none() {
            return Err(Error::new("`paging.cursor` needs `next`, the place of the next cursor in the reply"));
        }
        if paging.collect.is_some() && !tool.is_read_only() {
            return Err(Error::new("`paging.collect` repeats the request, so the tool must be `read_only`"));
        }
    }
    if let Some(poll) = &endpoint.poll {
        pointers.extend([&poll.url, &poll.id, &poll.status, &poll.result].into_iter().flatten());
        poll.interval.as_deref().map(parse_duration).transpose()?;
        if poll.route.is_some() != poll.id.is_some() || poll.status.is_some() == poll.done.is_empty() {
            return Err(Error::new("in `poll`, `route` goes with `id`, and `status` with `done`"));
        }
    }
    check_pointers(pointers)
}
