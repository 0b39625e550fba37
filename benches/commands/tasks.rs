//! The daily commands.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::meter::{self, Meter, idle_percent, table};
use crate::sample::{AS_LEAD, CHECKED, Sample, Shape, details, enqueue, id_in};
use crate::taskwarrior::Taskwarrior;

const SIZES: [usize; 3] = [100, 1000, 10_000];
const LOG: &str = "log append --department dev --type MILESTONE --initiator agent --fact 导出完成 --result 可以导出 --pointer docs/spec.md";

/// One task's life, and the same in Taskwarrior.
fn life(meter: &mut Meter, sample: &Sample, peer: Option<&Taskwarrior>) {
    let id = id_in(&meter.run("task enqueue", sample.command(&enqueue("dev"))));
    let details = format!("details:{}", details());
    let added = peer.map(|peer| meter.peer("task enqueue", "add", peer.command(&["add", "导出本月账单", &details])));
    let short: String = added.unwrap_or_default().chars().filter(char::is_ascii_digit).collect();
    let steps = [
        ("claim", "", &["start"][..]),
        ("show", "", &["export"]),
        ("note", "--text 表头已完成", &["annotate", "表头已完成"]),
        ("complete", &format!("--artifact src/app.txt {CHECKED}"), &["done"]),
        ("ack", AS_LEAD, &[]),
    ];
    for (step, flags, theirs) in steps {
        let name = format!("task {step}");
        meter.run(&name, sample.command(&format!("{name} {id} {flags}")));
        if let Some((peer, verb)) = peer.zip(theirs.first()) {
            meter.peer(&name, verb, peer.command(&[&[short.as_str()], theirs].concat()));
        }
    }
    peer.inspect(|peer| peer.tidy());
}

fn team_reports(meter: &mut Meter, sample: &Sample, peer: Option<&Taskwarrior>) {
    for line in ["task list --state queued", "task next --department dev", "onboard --department dev", "status"] {
        meter.run(line, sample.command(line));
        peer.map(|peer| meter.peer(line, "ready", peer.command(&["ready"])));
    }
}

pub fn changes() {
    for shape in SIZES.map(Shape::usual) {
        let (peer, sample) = (Taskwarrior::new(shape), Sample::new(shape));
        table(&format!("Changes: {}", shape.describe()), 41, |meter| {
            life(meter, &sample, peer.as_ref());
            meter.run("log append", sample.command(LOG));
        });
    }
}

pub fn reports() {
    for shape in SIZES.map(Shape::usual) {
        let (peer, sample) = (Taskwarrior::new(shape), Sample::new(shape));
        table(&format!("Reports: {}", shape.describe()), 11, |meter| {
            team_reports(meter, &sample, peer.as_ref());
            meter.run("task list", sample.command("task list"));
            peer.as_ref().map(|peer| meter.peer("task list", "all", peer.command(&["all"])));
            meter.run("task list --search", sample.command("task list --search 'column order' --limit 20"));
            let search = ["details.has:column", "count"];
            peer.as_ref().map(|peer| meter.peer("task list --search", "count, filtered", peer.command(&search)));
            meter.run("doctor", sample.command("doctor"));
        });
    }
}

/// Layers unlike the usual one: hundreds of open tasks, fifteen departments, a week of 5,000 events.
pub fn other_shapes() {
    for shape in [Shape::CLOGGED, Shape::WIDE] {
        let (peer, sample) = (Taskwarrior::new(shape), Sample::new(shape));
        let week = sample.root().join(sample.ok(LOG).trim_end().rsplit(" | ").next().unwrap());
        let text = std::fs::read_to_string(&week).unwrap();
        let event = text.lines().find(|line| line.starts_with("- ")).unwrap();
        let events: Vec<_> = (0..5000)
            .map(|number| event.replace("导出完成", &format!("导出第 {number} 批账单，并逐笔核对了金额与分类")))
            .collect();
        std::fs::write(&week, text.replace(event, &events.join("\n"))).unwrap();
        sample.settle();
        table(&format!("{}, and a week of 5,000 events", shape.describe()), 11, |meter| {
            life(meter, &sample, peer.as_ref());
            team_reports(meter, &sample, peer.as_ref());
            meter.run("log append", sample.command(LOG));
            meter.run("log list --search", sample.command("log list --search '第 4321 批'"));
            meter.run("doctor", sample.command("doctor"));
        });
    }
}

/// The first command after a clone, which has to parse every record.
pub fn cold() {
    for shape in SIZES.map(Shape::usual) {
        let (peer, sample) = (Taskwarrior::new(shape), Sample::new(shape));
        table(&format!("Without the cache: {}", shape.describe()), 7, |meter| {
            sample.drop_cache();
            meter.run("task enqueue", sample.command(&enqueue("dev")));
            peer.as_ref().map(|peer| meter.peer("task enqueue", "add", peer.command(&["add", "导出本月账单"])));
            for line in ["status", "onboard --department dev"] {
                sample.drop_cache();
                meter.run(line, sample.command(line));
                peer.as_ref().map(|peer| meter.peer(line, "ready", peer.command(&["ready"])));
            }
        });
    }
}

pub fn huge() {
    let shape = Shape::usual(100_000);
    let (peer, sample) = (Taskwarrior::new(shape), Sample::new(shape));
    table(&shape.describe(), 7, |meter| {
        life(meter, &sample, peer.as_ref());
        meter.run("status", sample.command("status"));
        peer.as_ref().map(|peer| meter.peer("status", "ready", peer.command(&["ready"])));
    });
}

pub fn watch() {
    let sample = Sample::new(Shape::CLOGGED);
    let start = || sample.command("task watch --department test --timeout 60").stdout(Stdio::null()).spawn().unwrap();
    let wakes = (0..9).map(|round| {
        let mut watcher = start();
        // Uneven, so that the change falls at every point of the watcher's rhythm.
        std::thread::sleep(Duration::from_millis(300 + 7 * round));
        let id = id_in(&sample.ok(&enqueue("test")));
        let queued = Instant::now();
        assert!(watcher.wait().unwrap().success());
        let woke = queued.elapsed();
        sample.ok(&format!("task resolve {id} --state abandoned --reason 结束 --evidence 结束 {AS_LEAD}"));
        woke
    });
    let wakes = meter::median_ms(wakes.collect()).unwrap_or_default();
    let mut watcher = start();
    std::thread::sleep(Duration::from_secs(1));
    let idle =
        idle_percent(watcher.id(), Duration::from_secs(20)).map_or("?".to_owned(), |percent| format!("{percent:.2}"));
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    println!(
        "\n### task watch: {}\n\nIt wakes in {wakes:.0} ms and idles at {idle}% of a core.",
        Shape::CLOGGED.describe()
    );
}

/// The commands that are run now and then.
pub fn layer() {
    let shape = Shape::usual(1000);
    let (sample, mut shift) = (Sample::new(shape), 1);
    table(&format!("Other commands: {}", shape.describe()), 11, |meter| {
        let bare = Sample::bare();
        meter.run("scaffold", bare.command("scaffold . --session-mode manual --foundation-file docs/spec.md"));
        meter.run("scaffold --add-roles", bare.command("scaffold . --add-roles research"));
        meter.run("scaffold --upgrade-collaboration", bare.command("scaffold . --upgrade-collaboration"));
        meter.run("setup", bare.command("setup --host claude"));
        let receipt = format!("'host=app thread_id=dev-{shift} archived=true'");
        shift += 1;
        meter.run("session begin-switch", sample.command("session begin-switch --department dev --reason 换班"));
        meter.run(
            "session register",
            sample.command(&format!("session register --department dev --thread-id dev-{shift}")),
        );
        meter.run(
            "session finish-switch",
            sample.command(&format!("session finish-switch --department dev --evidence {receipt}")),
        );
        meter.run("session show", sample.command("session show"));
        let event = sample.ok(LOG).split(" | ").nth(3).unwrap().to_owned();
        meter.run(
            "mistake add",
            sample.command(&format!("mistake add --title 漏了表头 --wrong 没写 --right 先写 --event {event}")),
        );
        let id = id_in(&sample.ok(&enqueue("dev")));
        meter.run("task show, by an ending", sample.command(&format!("task show {}", &id[14..])));
        let steps = [
            format!("amend --priority 1 --reason 加急 {AS_LEAD}"),
            format!("authorize --state user_confirmed --evidence 同意 {AS_LEAD}"),
            "declare-impact --write-path src".to_owned(),
            "claim".to_owned(),
            "block --reason 缺数据".to_owned(),
            "wait --for user --reason 哪种格式".to_owned(),
            "answer --text CSV".to_owned(),
            "resume".to_owned(),
            format!("complete --artifact src {CHECKED}"),
            format!("trial --evidence 请试用 {AS_LEAD}"),
            format!("rework --reason 再改 {AS_LEAD}"),
            format!("resolve --state abandoned --reason 不做 --evidence 用户 {AS_LEAD}"),
        ];
        for step in steps {
            meter.run(
                &format!("task {}", step.split(' ').next().unwrap()),
                sample.command(&format!("task {step} {id}")),
            );
        }
    });
}
