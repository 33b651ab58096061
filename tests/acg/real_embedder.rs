//! The OpenAI-compatible embedder, against llama.cpp's server with all-MiniLM-L6-v2.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::holds;
use crate::support::{Claude, Sandbox, eventually, real};

const NAMES: &[(&str, &str)] = &[
    ("embeddings.word_embeddings", "token_embd"),
    ("embeddings.position_embeddings", "position_embd"),
    ("embeddings.token_type_embeddings", "token_types"),
    ("embeddings.LayerNorm", "token_embd_norm"),
    ("encoder.layer", "blk"),
    ("attention.self.query", "attn_q"),
    ("attention.self.key", "attn_k"),
    ("attention.self.value", "attn_v"),
    ("attention.output.dense", "attn_output"),
    ("attention.output.LayerNorm", "attn_output_norm"),
    ("intermediate.dense", "ffn_up"),
    ("output.dense", "ffn_down"),
    ("output.LayerNorm", "layer_output_norm"),
];

/// The model's makers publish no GGUF, and llama.cpp's converter needs PyTorch.
fn gguf(folder: &Path) -> Vec<u8> {
    let long = |n: usize| (n as u64).to_le_bytes().to_vec();
    let short = |n: u32| n.to_le_bytes().to_vec();
    let string = |text: &str| [long(text.len()), text.into()].concat();
    let [as_integer, as_float, as_string, as_array] = [4, 6, 8, 9].map(short);

    let vocabulary = fs::read_to_string(folder.join("vocab.txt")).unwrap();
    let token = |word: &str| match word.strip_prefix("##") {
        Some(rest) => string(rest),
        None if word.starts_with('[') && word.len() > 1 => string(word),
        None => string(&format!("▁{word}")),
    };
    let tokens =
        [as_array, as_string.clone(), long(vocabulary.lines().count()), vocabulary.lines().flat_map(token).collect()];
    let integers = [
        ("bert.block_count", 6),
        ("bert.context_length", 512),
        ("bert.embedding_length", 384),
        ("bert.feed_forward_length", 1536),
        ("bert.attention.head_count", 12),
        ("bert.pooling_type", 1),
        ("tokenizer.ggml.token_type_count", 2),
    ];
    let mut facts = Vec::from(integers.map(|(key, n)| [string(key), as_integer.clone(), short(n)].concat()));
    facts.extend(
        ["general.architecture", "tokenizer.ggml.model"]
            .map(|key| [string(key), as_string.clone(), string("bert")].concat()),
    );
    facts.push([string("bert.attention.layer_norm_epsilon"), as_float, short(1e-12_f32.to_bits())].concat());
    facts.push([string("tokenizer.ggml.tokens"), tokens.concat()].concat());

    let file = fs::read(folder.join("model.safetensors")).unwrap();
    let (header, weights) = file[8..].split_at(u64::from_le_bytes(file[..8].try_into().unwrap()) as usize);
    let (header, mut tensors, mut data) = (serde_json::from_slice::<Value>(header).unwrap(), Vec::new(), Vec::new());
    for (name, tensor) in
        header.as_object().unwrap().iter().filter(|(name, it)| it["dtype"] == "F32" && !name.starts_with("pooler"))
    {
        let [shape, span] =
            ["shape", "data_offsets"].map(|key| serde_json::from_value::<Vec<usize>>(tensor[key].clone()).unwrap());
        let name = NAMES.iter().fold(name.clone(), |name, (theirs, ours)| name.replace(theirs, ours));
        let sizes = shape.iter().rev().flat_map(|size| long(*size)).collect();
        tensors.push([string(&name), short(shape.len() as u32), sizes, short(0), long(data.len())].concat());
        data.extend_from_slice(&weights[span[0]..span[1]]);
    }
    let mut head =
        [b"GGUF".to_vec(), short(3), long(tensors.len()), long(facts.len()), facts.concat(), tensors.concat()].concat();
    head.resize(head.len().next_multiple_of(32), 0);
    [head, data].concat()
}

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn llama_cpp_embeds_history_and_finds_a_paraphrase() {
    let sandbox = Sandbox::new();
    let model = sandbox.write("model.gguf", gguf(&real::installed("minilm")));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut command = sandbox.command(real::installed("llama/bin/llama-server"));
    command.args(["--embeddings", "--api-key", "open", "--port", &port, "--model"]).arg(model).stderr(Stdio::null());
    let (mut server, url) = (command.spawn().unwrap(), format!("http://127.0.0.1:{port}/v1"));
    let is_ready = || reqwest::blocking::get(format!("{url}/health")).is_ok_and(|it| it.status().is_success());
    eventually("it has loaded", || is_ready() || server.try_wait().unwrap().is_some());

    Claude::new("aaaa1111").user("The login page rejects correct passwords").save(&sandbox);
    Claude::new("bbbb2222").user("Compress the photos before uploading them").save(&sandbox);
    // More tokens than the model takes.
    Claude::new("cccc3333").user(&"9,8;7.".repeat(300)).save(&sandbox);
    sandbox.settings(&format!("hosted: {{embedder: openai, openai_url: '{url}', openai_model: minilm}}"));
    sandbox.fed("models key openai", "open");
    let (status, found) =
        (sandbox.output("backfill"), ["cannot authenticate", "make images smaller"].map(|it| sandbox.found(it)));
    let _ = (server.kill(), server.wait());
    assert!(status.status.success(), "{status:?}");
    holds!(String::from_utf8_lossy(&status.stdout), "384 dimensions", "3 of 3 embedded");
    assert_eq!(found.map(|mut it| it.remove(0)), ["aaaa1111", "bbbb2222"]);
}
