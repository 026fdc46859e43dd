//! Runs the built command in a folder of its own.

use std::path::PathBuf;
use std::process::Stdio;

use mcp_runtime::Json;
use tokio::io::AsyncWriteExt;

use crate::support::*;

pub struct Folder {
    pub path: PathBuf,
    pub variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn with(name: &str, files: &[(&str, &str)]) -> Self {
        let folder = Self { path: scratch(name), variables: Vec::new() };
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.path.join(name), content).unwrap();
    }

    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Words are split at spaces. `~` stands for a space inside one.
    pub async fn run(&self, line: &str) -> Ran {
        self.feed(&Vec::from_iter(line.split(' ').map(|word| word.replace('~', " "))), "").await
    }

    pub async fn feed(&self, words: &[String], input: &str) -> Ran {
        let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_rest2mcp"));
        command.args(words).current_dir(&self.path).envs(self.variables.clone());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes()).await;
        let output = child.wait_with_output().await.unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { status: output.status.code().unwrap(), out, err }
    }

    pub async fn out(&self, line: &str) -> String {
        let ran = self.run(line).await;
        assert_eq!(ran.status, 0, "{line}: {ran:?}");
        ran.out
    }

    pub async fn json(&self, line: &str) -> Json {
        json(&self.out(line).await)
    }

    /// Bad usage or input: status 2, nothing on stdout, and a message with these words.
    pub async fn refuses(&self, line: &str, words: &[&str]) -> String {
        let ran = self.run(line).await;
        assert_eq!((ran.status, ran.out.as_str()), (2, ""), "{line}: {ran:?}");
        assert_has(&ran.err, words);
        ran.err
    }
}

/// A description in YAML's flow style.
pub fn api(paths: &str) -> String {
    format!(
        "openapi: 3.1.0\ninfo: {{title: Shop, version: '1'}}\nservers: [{{url: 'https://shop.example/v1'}}]\npaths: {paths}\n"
    )
}

pub const SHOP: &str = include_str!("../../examples/shop.yaml");
