//! The one way by which text reaches a vendor.

use std::net::Ipv6Addr;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Redactor, mask};

/// A card's description may have been cut in the middle of one.
static MAIL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\w[\w.%+'-]*(?:@|%40)[\w-]+(?:(?:\.[\w-]+)*\.\p{L}{2,}|[\w.-]*…)").expect("a constant")
});
static IP: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)[0-9]{1,3}(?:\.[0-9]{1,3}){3,}|(?:(?:\b|_)[[:xdigit:]]{1,4}|\B)(?::[[:xdigit:]]{0,4}){2,7}(?:\.[0-9]{1,3}){0,3}";
    Regex::new(pattern).expect("a constant")
});

/// Only a [`Scrubber`] makes one, and vendors are sent nothing else.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Scrubbed(String);

impl Scrubbed {
    pub fn shorten(&mut self, bytes: usize) {
        self.0.truncate(self.0.floor_char_boundary(bytes));
    }
}

impl std::ops::Deref for Scrubbed {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Clone)]
pub struct Scrubber {
    pub secrets: Redactor,
    /// E-mail and IP addresses go too.
    pub hides_addresses: bool,
}

impl Scrubber {
    pub fn whole(&self, text: &str) -> Scrubbed {
        self.window(text, 0..text.len())
    }

    pub fn window(&self, text: &str, window: Range<usize>) -> Scrubbed {
        self.windows(text, &[window]).remove(0)
    }

    /// The whole text is searched, so that no window holds a part of what begins or ends outside it.
    pub fn windows(&self, text: &str, windows: &[Range<usize>]) -> Vec<Scrubbed> {
        let mut found = self.secrets.find(text);
        if self.hides_addresses {
            found.extend(MAIL.find_iter(text).map(|it| it.range()));
            found.extend(IP.find_iter(text).filter_map(|it| {
                let address = it.as_str().strip_suffix(':').filter(|rest| !rest.ends_with(':')).unwrap_or(it.as_str());
                tells_of_a_machine(address).then(|| it.start()..it.start() + address.len())
            }));
        }
        let cut = |window: &Range<usize>| {
            let [start, end] = [window.start, window.end].map(|at| text.floor_char_boundary(at));
            let inside = found.iter().map(|it| it.start.clamp(start, end) - start..it.end.clamp(start, end) - start);
            // Vendors refuse an empty text.
            Scrubbed(
                Some(mask(&text[start..end], inside.collect()))
                    .filter(|it| !it.trim().is_empty())
                    .unwrap_or("-".into())
                    .into(),
            )
        };
        windows.iter().map(cut).collect()
    }
}

fn tells_of_a_machine(text: &str) -> bool {
    // `Dec::add` and `a::b` are valid addresses, but none that is handed out.
    let is_in_use = |ip: Ipv6Addr| ip.segments()[0] >= 0x2000 && text.contains(|c: char| c.is_ascii_digit());
    // Written by hand or inside a name, the four numbers may have zeros or other numbers before them.
    let numbers: Vec<_> = text.rsplit(['.', ':']).take(4).map_while(|it| it.parse::<u8>().ok()).collect();
    match numbers[..] {
        [.., first] if numbers.len() == 4 && text.contains('.') => first != 127 && numbers != [0; 4],
        _ => text.trim_start_matches('_').parse().is_ok_and(is_in_use),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn scrubber() -> Scrubber {
        Scrubber { secrets: Redactor::default(), hides_addresses: true }
    }

    #[test]
    fn addresses_go_and_code_stays() {
        let text = "ops@example.com, 192.0.2.7:80, [2001:db8::1]:443, fe80::1: down, ::ffff:192.0.2.7";
        assert_eq!(
            &*scrubber().whole(text),
            "[redacted], [redacted]:80, [[redacted]]:443, [redacted]: down, [redacted]"
        );
        for text in ["192.168.001.010", "inet6_2001:db8::77", "ops%40example.com", "db1.192.0.2.56", "o'ps@example.com"]
        {
            assert!(
                scrubber()
                    .whole(text)
                    .strip_suffix("[redacted]")
                    .is_some_and(|rest| ["", "inet6", "db"].contains(&rest)),
                "{text}"
            );
        }
        let text = "127.0.0.1 ::1 0.0.0.0 std::fs Dec::add 12:30:05 react@18.2.0 @types/node 1.2.3";
        assert_eq!(&*scrubber().whole(text), text);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_cut_leaves_a_part(before in r"[a-m é界:.\n]{0,30}", cut in 0..90usize) {
            let text = format!("{before} zzz@zzzz.zz TOKEN=zzz9zzzzZzzzz 99.99.99.99 end");
            for window in scrubber().windows(&text, &[0..cut, cut..text.len().max(cut)]) {
                prop_assert!(!window.contains(['z', '9']), "{window:?}");
            }
        }
    }
}
