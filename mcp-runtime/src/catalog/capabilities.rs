//! The contract of the plain HTTP face.

use super::Catalog;
use crate::json::{Json, ObjectWriter, Raw, push_list};

impl Catalog<'_> {
    pub fn capabilities(&self, is_auth_required: bool) -> String {
        let mut out = String::new();
        push_list(&mut out, self.tools(), |out, entry| {
            let (tool, definition) = (&entry.tool, Raw::trusted(entry.definition()));
            let schema = |key: &str| definition.get(key).map_or("{}", Raw::text);
            let of_upstream = entry.upstream_gate.as_ref().and_then(|gate| gate.concurrency());
            let limit = tool.concurrency.into_iter().chain(of_upstream).fold(self.core.limits.calls, usize::min);
            ObjectWriter::new(out)
                .string("name", &tool.name)
                .string("description", &tool.advertised_description())
                .raw("input_schema", schema("inputSchema"))
                .raw("output_schema", schema("outputSchema"))
                .string("version", tool.version.as_ref().unwrap_or(&self.core.version))
                .json("tags", &tool.tags.iter().collect::<Json>())
                .raw("streaming", "false")
                .json("concurrency_limit", &limit.into())
                .json("auth_required", &is_auth_required.into())
                .string("health_check_endpoint", "/health")
                .string("effect", tool.effect())
                .json("approval_required", &tool.confirm.into());
        });
        out
    }
}
