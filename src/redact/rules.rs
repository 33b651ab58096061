//! The secrets that are known by their shape or by their label.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};

struct Rule {
    /// The pattern is compiled and run only for text that holds one of these, in any letter case.
    cues: &'static [&'static str],
    /// The secret is the first group that took part, or else the whole match.
    pattern: &'static str,
    /// Tells a secret from the code, prose and placeholders that fit the same pattern.
    is_secret: fn(&str) -> bool,
}

const RULES: &[Rule] = &[
    Rule {
        cues: &["private key"],
        pattern: r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?s:.)*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|(?:\s|\\n)*(?:[A-Za-z0-9+/=]{16,}(?:\s|\\n)*)+)",
        is_secret: |_| true,
    },
    Rule {
        cues: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"],
        pattern: r"(?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,}",
        is_secret: |_| true,
    },
    Rule {
        cues: &["sk-", "k_live_", "k_test_", "whsec_"],
        pattern: r"(?:\b|\\n)(sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|whsec_[\w+/=]{20,})",
        is_secret: |key| looks_generated(key) || key.starts_with("sk-ant-") || key.starts_with("sk-proj-"),
    },
    Rule { cues: &["akia", "asia"], pattern: r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b", is_secret: |_| true },
    Rule {
        cues: &["xox", "xapp-", "hooks.slack.com", "/api/webhooks/"],
        pattern: r"(?:xox[abeprs]|xapp)-[\w-]{10,}|hooks\.slack\.com/\w+/([\w/]{20,})|/api/webhooks/\d+/([\w-]{20,})",
        is_secret: |_| true,
    },
    Rule {
        cues: &["aiza", "ya29.", "gocspx-", "sg.", "age-secret-key-"],
        pattern: r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|\bSG\.[\w-]{16,}\.[\w-]{16,}|AGE-SECRET-KEY-\w{20,}",
        is_secret: |_| true,
    },
    Rule {
        cues: &[
            "acg_",
            "npm_",
            "hf_",
            "pypi-",
            "gsk_",
            "xai-",
            "pplx-",
            "lin_api_",
            "ntn_",
            "sbp_",
            "shpat_",
            "dop_v1_",
            "dckr_pat_",
            "tvly-",
            "figd_",
        ],
        pattern: r"\b(?:(?:acg|npm|hf|gsk|lin_api|ntn|sbp|shpat|dop_v1)_[A-Za-z0-9]{30,}|(?:pypi-|xai-|pplx-|tvly-|dckr_pat_|figd_)[\w-]{24,})",
        is_secret: looks_generated,
    },
    Rule { cues: &["eyj"], pattern: r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*", is_secret: |_| true },
    Rule {
        cues: &["://"],
        pattern: r#"://(?:[^\s/:@"'`]*:([^\s/"'`]+)|([\w-]{20,}))@[\w\[]"#,
        is_secret: |password| !is_placeholder(password),
    },
    Rule {
        cues: &["bearer ", "authorization", "cookie"],
        pattern: r#"(?i)authorization["']?[:=] *["']?(?:basic|token|bearer) +([\w.~+/=-]{8,})|cookie: *([\w.-]+=[^\r\n"']{12,})"#,
        is_secret: |token| !is_placeholder(token),
    },
    Rule { cues: &["bearer "], pattern: r"(?i)bearer +([\w.~+/=-]{12,})", is_secret: looks_generated },
    // An upper-case variable or a flag holds a value, whatever that looks like.
    Rule {
        cues: &["passw", "passphrase", "_pass", "_pwd", "secret", "token", "_key", "apikey", "api-key"],
        pattern: r#"(?:(?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|SECRET|TOKEN|(?:API|ACCESS|SECRET|PRIVATE|AUTH|SIGNING|ENCRYPTION)_?KEY)(?:=| = ?\B)|(?:_PASSWORD|_PASS|_SECRET): +|--(?:[a-z]+-)*(?:(?:secret|token|api-?key)=|password[= ])|<password>)(?:\\?"([^"\r\n\\]{4,})|'([^'\r\n]{4,})|([^\s"'`;&|\\<]{4,}))"#,
        is_secret: |value| !is_placeholder(value) && !is_expression(value),
    },
    Rule {
        cues: &["passw", "passphrase"],
        pattern: r#"(?i)pass(?:word|wd|phrase)\\?["']? *(?::=|=>|[:=]) *\\?["']([^\s"'\\]{6,})\\?["']"#,
        is_secret: |value| !is_placeholder(value),
    },
    // After a label in code or prose, most values are names and types, so the value has to look the part.
    Rule {
        cues: &["passw", "passphrase", "pwd"],
        pattern: r#"(?i)(?:pass(?:word|wd|phrase)|\bpwd)(?:[*"']* *[:=][ *]*| is | +)["'`]?([^\s"'`,()<>\[\]{}\\]{5,}[^\s"'`,;()<>\[\]{}\\])"#,
        is_secret: |value| !is_placeholder(value) && !is_path(value) && has_letter_and_digit(value) && !is_code(value),
    },
    Rule {
        cues: &["secret", "token", "key", "credential", "sig=", "signature="],
        pattern: r#"(?i)(?:(?:secret|token|credentials?|(?:api|access|secret|private|auth|account|license)[ _-]?key)(?:_?(?:id|base|value))?(?:\\?[*"']* *(?::=|=>|[:=])[ *]*| is | +)\\?["'`]?|[?&](?:key|sig|[\w-]*signature)=|(?-i:_KEY)["']? *[:=] *["']?)([\w.~+/=%-]{12,})"#,
        is_secret: |value| looks_generated(value) && !is_code(value) && !is_path(value),
    },
    Rule {
        cues: &["curl ", "mysql", "sshpass ", "redis-cli", " login "],
        pattern: r#"curl [^\r\n|;]*?(?:-u|--user) +["']?[^\s:]+:([^\s"']+)|(?:^|[\s;|&(])mysql(?:dump|admin)? (?:[^\r\n|;&]*? )?-p["']?([^\s"']{3,})|(?:sshpass +-p *|(?:docker|podman) login [^\r\n|;&]*?-p +|redis-cli [^\r\n|;&]*?-a +)["']?([^\s"']+)"#,
        is_secret: |password| !is_placeholder(password),
    },
];

static CUES: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let (cues, rules): (Vec<&str>, _) =
        RULES.iter().enumerate().flat_map(|(n, rule)| rule.cues.iter().map(move |cue| (*cue, n))).unzip();
    let finder = AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(cues);
    (finder.expect("the cues are few and short"), rules)
});

static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

/// Where the secrets in `text` are. The ranges may overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let (finder, rule_of_cue) = &*CUES;
    let mut cued = [false; RULES.len()];
    for cue in finder.find_overlapping_iter(text) {
        cued[rule_of_cue[cue.pattern().as_usize()]] = true;
    }
    let mut secrets = Vec::new();
    for (n, rule) in RULES.iter().enumerate().filter(|(n, _)| cued[*n]) {
        // Without Unicode classes, a pattern compiles many times faster.
        let compile = || RegexBuilder::new(rule.pattern).unicode(false).build().expect("each pattern is tested");
        for found in COMPILED[n].get_or_init(compile).captures_iter(text.as_bytes()) {
            let secret = found.iter().skip(1).flatten().next().unwrap_or(found.get_match());
            let range = text.floor_char_boundary(secret.start())..text.ceil_char_boundary(secret.end());
            if (rule.is_secret)(&text[range.clone()]) {
                secrets.push(range);
            }
        }
    }
    secrets
}

/// `$TOKEN`, `<password>`, `your-key-here`, `***`.
fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    value.starts_with(['$', '<', '{', '%', '*', '…']) && !has_letter_and_digit(value)
        || value.starts_with("${")
        || value.starts_with("$(")
        || value.starts_with("...")
        || lower.starts_with("your") && !has_letter_and_digit(value)
        || ["true", "false", "null", "none", "password", "secret", "token", "string"].contains(&lower.as_str())
}

/// `getKey()`, `keys[0]`, `--next-flag`: not a value at all.
fn is_expression(value: &str) -> bool {
    let called = value.split_once(['(', '[']).is_some_and(|(name, rest)| {
        name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
            && (rest.is_empty() || value.ends_with([')', ']', ',']))
    });
    called || value.starts_with('-') || value.starts_with(super::MASK)
}

fn is_path(value: &str) -> bool {
    let has_folders = value.matches('/').count() > 1
        && value.split('/').any(|part| part.len() > 2 && part.bytes().all(|byte| byte.is_ascii_lowercase()));
    value.starts_with("~/")
        || value.starts_with("./")
        || has_folders
        || value.contains('/') && value.rsplit('/').next().is_some_and(|name| name.contains('.'))
}

fn has_letter_and_digit(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit()) && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// Mixes digits into a long run of letters, or changes case more often than words do.
pub fn looks_generated(value: &str) -> bool {
    let humps = |text: &str| {
        text.as_bytes().windows(2).filter(|two| two[0].is_ascii_lowercase() && two[1].is_ascii_uppercase()).count()
    };
    let is_random =
        |run: &str| run.len() >= 8 && has_letter_and_digit(run) || run.len() >= 16 && humps(run) * 4 >= run.len();
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    value.split(['-', '_', '.', '/']).any(is_random)
        || value.len() >= 16 && has_letter_and_digit(value) && (digits >= 4 || humps(value) >= 4)
}

/// `config.oauth2Token`, `auth.go:12`, `base64Encode`: digits that belong to a name.
fn is_code(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let named = ["oauth2", "base64", "sha256", "argon2", "utf8", "uint", "int32", "int64"];
    named.iter().any(|name| lower.contains(name)) || value.contains('.') && value.contains(':')
}

#[cfg(test)]
mod tests {
    use super::RULES;
    use crate::redact::Redactor;

    /// A context with `{}` for the secret, and the secret in two halves, so that no scanner takes it for a real one.
    const EXAMPLES: &[(&str, &str, &str)] = &[
        ("key: {} done", "-----BEGIN RSA PRIVATE", " KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----"),
        ("{}", "-----BEGIN PRIVATE", " KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n"),
        ("push with {}.", "ghp_", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"),
        ("it printed {}", "acg_", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822c"),
        ("use {} here", "sk-ant-", "api03-a1B2c3D4e5F6g7H8i9J0"),
        ("stripe {}", "sk_live_", "a1B2c3D4e5F6g7H8i9J0"),
        ("id {}", "AKIA", "ABCDEFGH12345678"),
        ("bot {}", "xoxb-", "1234-5678-abcdefgh"),
        ("https://hooks.slack.com/services/{}", "T0000/B0000/", "a1B2c3D4e5F6g7H8"),
        ("maps {}", "AIza", "SyA1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q"),
        ("hub {}", "hf_", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7"),
        ("jwt {} end", "eyJhbGciOiJIUzI1NiJ9.", "eyJzdWIiOiIxMjMifQ.c2lnbmF0dXJl"),
        ("postgres://app:{}@db/main", "p@ss", "wörd"),
        ("https://{}@example.com/r.git", "a1B2c3D4e5", "F6g7H8i9J0"),
        ("-H 'Authorization: Basic {}'", "dXNlcjpw", "YXNz"),
        ("Cookie: {}", "sid=abc; ", "theme=dark"),
        ("send Bearer {} along", "a1B2c3D4", "e5F6g7H8"),
        ("export DB_PASSWORD={} && run", "correct", "horse"),
        ("API_KEY=\"{}\"", "two ", "words"),
        ("login --password={} now", "tr0ub", "4dor"),
        ("{\"password\": \"{}\"}", "correct", "horse"),
        ("the password is {}", "hunter", "22"),
        ("password: {}", "Tr0ub4", "dor&3"),
        ("aws_secret_access_key = {}", "wJalrXUtnFEMI/K7MDENG/", "bPxRfiCYEXAMPLEKEY"),
        ("POSTGRES_PASSWORD: {}", "correct", "horse"),
        ("password: {}", "Abc/123;", "def456"),
        ("API_KEY={}", "abc(123", "defGHI456"),
        ("SECRET_KEY = '{}'", "insecure-a#b$c9", "!x@k2^m&z*q(w)e"),
        ("login --password {} now", "correct", "horse"),
        ("<password>{}</password>", "correct", "horse"),
        ("docker login -u me -p {}", "correct", "horse"),
        ("redis-cli -a {} ping", "correct", "horse"),
        ("deploy --token {}", "9f8e7d6c", "5b4a3210"),
        ("x-api-key: {}", "123e4567-e89b-", "12d3-a456-426614174000"),
        ("https://example.com/a?key={}&b=1", "a1B2c3D4", "e5F6g7H8"),
        ("curl -s -u admin:{} localhost", "open", "sesame"),
        ("mysql -u root -p{} shop", "open", "sesame"),
    ];

    #[test]
    fn each_example_loses_its_secret_and_nothing_else() {
        for (context, head, tail) in EXAMPLES {
            let text = context.replacen("{}", &format!("{head}{tail}"), 1);
            assert_eq!(Redactor::default().redact(&text), context.replacen("{}", "[redacted]", 1));
        }
        assert!(super::COMPILED.iter().all(|rule| rule.get().is_some()), "one of {} rules has no example", RULES.len());
    }

    #[test]
    fn code_and_prose_about_secrets_are_kept() {
        for text in [
            "let token = lexer.next_token();",
            "password: string; max_tokens: 4096",
            "export GITHUB_TOKEN=$(gh auth token) API_KEY=$API_KEY",
            "the token is refreshed by getAccessTokenSilently",
            "task-runner-configuration-loader and risk-assessment-v2-report-final",
            "secret = config.oauth2ClientSecret",
            "commit 9f8e7d6c5b4a32109f8e7d6c5b4a32109f8e7d6c fixed the token bug",
            "ssh://git@example.com:22/r.git and http://localhost:3000/@me",
            "grep \"^API_KEY\" /home/dev32/worktrees/2026-03-18/.env",
            "find /var/lib/mysql -name x -print",
            "API_KEY = os.environ[\"API_KEY\"]; MAX_TOKEN = limit; TOKEN=get_token()",
            "password hashing uses argon2id",
        ] {
            assert_eq!(Redactor::default().redact(text), text);
        }
    }
}
