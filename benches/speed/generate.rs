//! Text and histories to work on.

use serde_json::Value;

use crate::support::{Claude, Sandbox};

/// Words from a vocabulary of 8,000, the nth of them about 1/n as common as the first, as in real prose.
pub fn words(random: &mut fastrand::Rng, count: usize) -> String {
    const SYLLABLES: [&str; 20] = [
        "ba", "ce", "di", "fo", "gu", "ha", "je", "ki", "lo", "mu", "na", "pe", "qi", "ro", "su", "ta", "ve", "wi",
        "xo", "zu",
    ];
    // The commonest words of real prose are never indexed.
    const DROPPED: f64 = 10.0;
    let word = |_| {
        let n = (DROPPED * (8000.0 / DROPPED).powf(random.f64())) as usize;
        [n % 20, n / 20 % 20, n / 400].map(|syllable| SYLLABLES[syllable]).concat()
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

/// So many sessions, or the histories of the home folder that `CORPUS` names. It gives words to search for as well.
pub fn histories(sessions: usize) -> (Sandbox, Vec<String>) {
    let home = Sandbox::new();
    let random = &mut fastrand::Rng::with_seed(1);
    match std::env::var_os("CORPUS").map(std::path::PathBuf::from) {
        Some(corpus) => home.settings(&format!("sources: [{{path: {}, origin: corpus}}]", corpus.display())),
        None => (0..sessions).for_each(|n| {
            let exchange =
                |session: Claude, _| session.user(&words(random, 20)).agent(&words(random, 120)).edit("a.rs");
            (0..30).fold(Claude::new(&format!("{n:08}")).at(&format!("/work/{}", n % 20)), exchange).save(&home);
        }),
    }
    home.acg("sync");
    let title = |session: &Value| session["title"].as_str().unwrap().split(' ').take(6).collect::<Vec<_>>().join(" ");
    let queries = home.json("sessions -a --limit 50")["sessions"].as_array().unwrap().iter().map(title).collect();
    (home, queries)
}
