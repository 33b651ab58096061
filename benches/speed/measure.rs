//! Time and memory.

use std::time::Instant;

/// The median of `runs` runs, in milliseconds.
pub fn median<T>(runs: usize, mut run: impl FnMut() -> T) -> f64 {
    let mut time = || {
        let started = Instant::now();
        run();
        started.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (0..runs).map(|_| time()).collect();
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

/// Of a process and its descendants, on Linux, counting shared pages once.
pub fn resident(pid: u32, except: &str) -> f64 {
    let read = |file: &str| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let status = read("smaps_rollup");
    let own =
        status.lines().find_map(|line| line.strip_prefix("Pss:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.map(|thread| read(&format!("task/{}/children", thread.file_name().display()))).collect();
    let below: f64 = children.split_whitespace().map(|child| resident(child.parse().unwrap(), except)).sum();
    if read("cmdline").starts_with(except) { 0.0 } else { own.unwrap_or_default() / 1024.0 + below }
}
