//! Whether a request or a tool is about reading, making, changing or removing something.

use super::terms::tokens;
use crate::tool::Tool;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Read,
    Create,
    Update,
    Delete,
}

use Intent::{Create, Delete, Read, Update};

/// Some verbs leave it open how an API does what they say.
const VERBS: [(&[Intent], &str); 6] = [
    (
        &[Read],
        "get list show read fetch retrieve view see display find search look lookup inspect describe check browse count \
               download query what which who where when why how whose is are am does did has have whats tail \
               查询 获取 查看 查找 搜索 列出 列表 详情 哪些 多少 看看",
    ),
    (
        &[Create],
        "create add new insert register provision open file submit define generate post send upload invite publish \
                 schedule record buy order book write attach issue spin place leave reserve allocate say import trigger request 创建 新增 添加 新建 增加 上传 发送 录入",
    ),
    (
        &[Update],
        "update edit change modify patch alter adjust rename replace amend correct fix increase reduce lower extend bump \
                 reassign scale resize 修改 更新 编辑 更改 变更 改名 调整",
    ),
    (
        &[Delete],
        "delete remove destroy erase purge drop discard wipe trash rid kick unassign detach decommission evict \
                 删除 移除 删掉 去掉",
    ),
    (
        &[Create, Update],
        "make set give grant assign put move mark enable start run turn raise close reopen copy share let allow \
                         configure reset pause suspend resume restart tag label 设置 启用",
    ),
    (
        &[Delete, Update, Create],
        "stop cancel revoke disable deactivate clear take release end lift kill force ban 取消 禁用",
    ),
];

fn intents_of(word: &str) -> Option<&'static [Intent]> {
    VERBS.iter().find(|(_, words)| words.split_whitespace().any(|known| known == word)).map(|(intents, _)| *intents)
}

/// A first word that an object follows is a verb, and the verbs that only read are known.
fn is_command(words: &[String]) -> bool {
    let is_among = |at: usize, list: &str| words.get(at).is_some_and(|word| list.split(' ').any(|known| known == word));
    let starts_object = |at: usize| is_among(at, "a an the this that all my our me another someone everyone");
    starts_object(1) || (is_among(1, "up out off on down back") && starts_object(2))
}

impl Intent {
    /// By its first verb; empty if it has none.
    pub fn of_query(query: &str) -> Vec<Self> {
        let words = tokens(
            &query
                .to_lowercase()
                .replace("get rid", "rid")
                .replace("give up", "rid")
                .replace("how do i", "")
                .replace("how to", "")
                .replace("how can i", ""),
        );
        let verbs = words.iter().enumerate().filter_map(|(at, word)| Some((at, intents_of(word)?)));
        // Further in, such a word is as likely a noun, or part of a clause.
        verbs
            .filter(|(at, _)| *at == 0 || (*at < 4 && !is_command(&words)) || !words[*at].is_ascii())
            .map(|(_, intents)| intents.to_vec())
            .next()
            .or_else(|| is_command(&words).then(|| vec![Create, Update, Delete]))
            .unwrap_or_default()
    }

    /// `None` for a write of which neither method nor name tells more.
    pub fn of_tool(tool: &Tool) -> Option<Self> {
        let named = || {
            tokens(&tool.name).iter().find_map(|word| Some(intents_of(word)?[0]).filter(|_| Self::is_plain_verb(word)))
        };
        match tool.endpoint.as_ref().map(|endpoint| endpoint.method.as_str()) {
            _ if tool.is_read_only() => Some(Read),
            Some("DELETE") => Some(Delete),
            Some("PUT" | "PATCH") => named().filter(|named| *named == Create).or(Some(Update)),
            Some("POST") if tool.name.starts_with("post_") => Some(Create),
            _ => named(),
        }
    }

    /// Whether a word or its stem says nothing but an intent.
    pub fn is_plain_verb(word: &str) -> bool {
        "get list read retrieve retriev create creat add new update updat edit patch put replace replac delete delet remove remov destroy"
            .split(' ')
            .any(|plain| plain == word)
    }

    /// How much of its score a tool keeps.
    pub fn fit(wanted: &[Self], own: Option<Self>) -> f32 {
        match own {
            _ if wanted.is_empty() => {
                if own == Some(Read) {
                    1.0
                } else {
                    0.9
                }
            }
            Some(own) if wanted.contains(&own) => 1.0,
            None if wanted != [Read] => 0.9,
            Some(Create | Update) if wanted.contains(&Create) || wanted.contains(&Update) => 0.7,
            None => 0.65,
            Some(_) => 0.5,
        }
    }
}
