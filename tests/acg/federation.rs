//! Gateways that search each other.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Sandbox, Served, eventually};

const NAMES: [&str; 3] = ["ant", "bee", "cat"];
const TOKEN: &str = "one-token-for-all-three";

fn machine(name: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("GATEWAY_TOKEN", TOKEN);
    Claude::new(&format!("{name}11111"))
        .user("Why does the ledger lock?")
        .agent(&format!("Ask the {name}."))
        .save(&sandbox);
    sandbox.acg("sync");
    sandbox
}

fn add(sandbox: &Sandbox, name: &str, url: &str) {
    let output = sandbox.fed(&format!("remotes add {name} {url}"), &format!("{TOKEN}\r\n"));
    assert!(output.status.success(), "{output:?}");
}

/// Each asks the next. Then the last is killed.
fn search_a_ring(machines: &[Sandbox; 3], servers: &mut [Served; 3]) {
    for (n, sandbox) in machines.iter().enumerate() {
        sandbox.settings("timeouts: {remote: 60}");
        add(sandbox, NAMES[(n + 1) % 3], &servers[(n + 1) % 3].url);
    }
    let ant = &machines[0];
    assert_eq!(ant.found("ledger"), ["ant11111", "bee11111", "cat11111"]);
    holds!(ant.acg("search ledger"), "session:bee11111@bee", "on bee", "session:cat11111@cat@bee", "on cat"; not "Partial");
    holds!(ant.acg("load turn:cat11111/1@cat@bee"), "Ask the cat.", "turn:cat11111/2@cat@bee");
    holds!(ant.acg(r#"load op:get_session '{"id": "session:bee11111@bee"}'"#), "Ask the bee.");
    assert_eq!(ant.found("ledger --local"), ["ant11111"]);
    holds!(ant.acg("search what happened in 2026"), "session:ant11111", "session:bee11111@bee");
    holds!(ant.acg("decide ledger"), "bee11111@bee");
    holds!(ant.acg("decide ledger --local"); not "bee11111");

    let _ = (servers[2].process.kill(), servers[2].process.wait());
    assert_eq!(ant.found("ledger"), ["ant11111", "bee11111"]);
    holds!(ant.acg("search ledger"), "Partial answer, without cat");
    holds!(machines[1].acg("doctor"), "PROBLEM", "cat");
}

#[test]
fn a_ring_answers_once_from_each_and_says_who_is_missing() {
    let machines = NAMES.map(machine);
    search_a_ring(&machines, &mut machines.each_ref().map(|sandbox| Served::start(sandbox, "")));
    let file = machines[0].path(".context-gateway/state/remotes.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    machines[0].acg("remotes remove bee");
    assert_eq!(machines[0].found("ledger"), ["ant11111"]);
}

#[test]
fn a_remote_that_hangs_is_given_up_on_and_a_private_project_asks_none() {
    let (ant, server) = (machine("ant"), Served::start(&machine("bee"), ""));
    holds!(String::from_utf8_lossy(&ant.fed(&format!("remotes add bee {}", server.url), "wrong").stderr), "401");
    add(&ant, "bee", &server.url);
    let address = server.url.replace("http://", "");
    drop(server);
    let _silent = TcpListener::bind(address).unwrap();
    ant.settings("timeouts: {remote: 1}\nprivate: diary");
    holds!(ant.acg("search ledger"), "ant11111", "without bee: it did not answer in time");
    for project in ["diary", "/work/elsewhere"] {
        holds!(ant.error(&format!("search ledger --project {project}")), "No project");
    }
    ant.repository("diary", "https://example.com/acme/diary");
    holds!(ant.at("diary").acg("search -a ledger"), "ant11111"; not "Partial");
}

#[test]
fn a_principal_is_lent_a_remote_only_by_a_rule() {
    let (ant, bee) = (machine("ant"), machine("bee"));
    let [own, other] = [&ant, &bee].map(|sandbox| Served::start(sandbox, ""));
    ant.settings("timeouts: {remote: 60}");
    add(&ant, "bee", &other.url);
    for (token, sees) in
        [("guest", false), ("friend --allow remote:bee", true), ("kin --allow remote:bee --deny harness:codex", false)]
    {
        let token = ant.json(&format!("tokens add {token}"))["token"].take();
        let post = |name, arguments| own.post(token.as_str().unwrap(), name, &arguments).1.to_string();
        assert_eq!(post("search", json!({ "query": "ledger" })).contains("bee11111"), sees);
        assert_eq!(post("load", json!({ "id": "session:bee11111@bee" })).contains("Ask the bee"), sees);
    }
}

/// A network namespace, which lasts until this is dropped.
struct Network(Child);

impl Network {
    fn new(outer: &Sandbox, flags: &[&str]) -> Self {
        let mut command = outer.command("unshare");
        command.args(flags).args(["--net", "sh", "-c", "ip link set lo up; echo; exec cat"]);
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        assert!(BufReader::new(holder.stdout.as_mut().unwrap()).lines().next().is_some(), "this needs namespaces");
        Self(holder)
    }

    fn around(&self, sandbox: &Sandbox) -> Sandbox {
        sandbox.through(&format!("nsenter --target {} --user --net --preserve-credentials", self.0.id()))
    }
}

#[test]
#[ignore = "needs network namespaces: run tests/real/run"]
fn three_gateways_on_a_network_of_their_own_federate_and_discover_the_living() {
    let shell = |sandbox: &Sandbox, script: &str| {
        assert!(sandbox.command("sh").args(["-ec", script]).status().unwrap().success())
    };
    let scratch = Sandbox::new();
    let switch = Network::new(&scratch, &["--map-root-user"]);
    let hub = switch.around(&scratch);
    shell(&hub, "ip link add hub type bridge; ip link set hub up");
    let networks = NAMES.map(|_| Network::new(&hub, &[]));
    let machines = [0, 1, 2].map(|n| {
        let (sandbox, holder) = (networks[n].around(&machine(NAMES[n])), networks[n].0.id());
        shell(
            &hub,
            &format!("ip link add port{n} type veth peer name eth0 netns {holder}; ip link set port{n} master hub up"),
        );
        shell(&sandbox, &format!("ip address add 192.0.2.1{n}/24 dev eth0; ip link set eth0 up"));
        sandbox
    });
    let mut servers = [0, 1, 2].map(|n| Served::start(&machines[n], &format!("--host 192.0.2.1{n} --announce")));
    let discovered = || {
        let found = machines[0].json("-y remotes discover")["remotes"].take();
        let mut urls: Vec<_> =
            found.as_array().unwrap().iter().map(|it| it["url"].as_str().unwrap().to_owned()).collect();
        urls.sort();
        urls
    };
    eventually("both others are found", || discovered() == [&*servers[1].url, &servers[2].url]);
    holds!(machines[0].acg("remotes list"), "0 gateways");
    search_a_ring(&machines, &mut servers);
    assert_eq!(discovered(), [&*servers[1].url]);
}

#[test]
fn a_remotes_list_and_this_machines_hits_are_both_given() {
    let (ant, bee) = (machine("ant"), machine("bee"));
    Claude::new("talker").user("Who last changed tax.rs?").save(&ant);
    Claude::new("editor").user("Round the totals.").edit("tax.rs").save(&bee);
    bee.acg("sync");
    let server = Served::start(&bee, "");
    ant.settings("timeouts: {remote: 60}");
    add(&ant, "bee", &server.url);
    holds!(ant.acg("search who last changed tax.rs"), "session:editor@bee", "turn:talker/1");
}
