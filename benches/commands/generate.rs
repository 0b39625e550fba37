//! Filling a sample: real records made by the real commands, then copied under other ids.

use std::fs;

use crate::layer::{Layer, Shape};
use crate::sample::{AS_LEAD, CHECKED, COPY, EVENT, FIXTURES, Sample, details, enqueue};

const ROLES: [&str; 15] = [
    "lead", "dev", "test", "product", "design", "do", "research", "planning", "data", "auto", "content", "growth",
    "review", "security", "finance",
];

pub fn contents(sample: &Sample) {
    let layer = sample.layer;
    match layer {
        Layer::Library => crate::experts::fill_library(sample),
        Layer::Old(closed) => fill_old(sample, closed),
        _ => fill(sample, layer.shape()),
    }
    if matches!(layer, Layer::Clogged | Layer::Wide) {
        fill_week(sample, 5000);
    }
    if layer == Layer::Repository {
        for number in 0..2000 {
            let path = format!("src/part-{}/file-{number}.txt", number % 40);
            sample.write(&path, &format!("line {number}\n").repeat(400));
        }
    }
}

fn fill(sample: &Sample, shape: Shape) {
    let roles = &ROLES[..shape.departments];
    sample.ok(&format!("scaffold . --roles {} --session-mode manual --foundation-file docs/spec.md", roles.join(",")));
    for role in roles {
        sample.ok(&format!("session register --department {role} --thread-id {role}-1"));
    }
    let makers: Vec<_> =
        roles[1..].iter().filter(|role| !["test", "review", "security", "finance"].contains(role)).collect();
    let finish = [format!("complete --artifact src/app.txt {CHECKED}"), format!("ack {AS_LEAD}")];
    let kinds: [(_, &[&str]); 3] = [
        (shape.closed, &["claim", &finish[0], &finish[1]]),
        (shape.blocked, &["claim", "block --reason 缺少样例数据"]),
        (shape.queued, &[]),
    ];
    let mut first = 1;
    for (count, steps) in kinds.into_iter().filter(|(count, _)| *count > 0) {
        let models: Vec<_> = makers.iter().map(|role| model(sample, role, steps)).collect();
        copy(sample, &models, first..first + count);
        first += count;
    }
}

/// Takes a task through `steps`, and returns its id and record after removing the file.
fn model(sample: &Sample, department: &str, steps: &[&str]) -> (String, String) {
    let id = sample.ok(&enqueue(department)).split(" | ").nth(1).unwrap().to_owned();
    steps.iter().for_each(|step| drop(sample.ok(&format!("task {step} {id}"))));
    let text = fs::read_to_string(sample.record(&id)).unwrap();
    fs::remove_file(sample.record(&id)).unwrap();
    (id, text)
}

fn copy(sample: &Sample, models: &[(String, String)], numbers: std::ops::Range<usize>) {
    for (number, (id, text)) in numbers.zip(models.iter().cycle()) {
        let copy = format!("{COPY}{number:06X}");
        fs::write(sample.record(&copy), text.replace(id, &copy)).unwrap();
    }
}

fn fill_old(sample: &Sample, closed: usize) {
    const ACKNOWLEDGED: &str = "TASK-20260507-4B7E21";
    sample.shell(&format!("cp -R '{FIXTURES}/layer-1.4.10-lived-in/docs' ."));
    let text = fs::read_to_string(sample.record(ACKNOWLEDGED)).unwrap();
    let longer = text.replace(r#""details": ""#, &format!(r#""details": "{}"#, details()));
    copy(sample, &[(ACKNOWLEDGED.to_owned(), longer)], 0..closed);
}

fn fill_week(sample: &Sample, events: usize) {
    let week = sample.root().join(sample.ok(&format!("log append {EVENT}")).trim_end().rsplit(" | ").next().unwrap());
    let text = fs::read_to_string(&week).unwrap();
    let event = text.lines().find(|line| line.starts_with("- ")).unwrap();
    let id = event.split(" | ").nth(1).unwrap();
    let copy = |number| {
        let fact = format!("导出第 {number} 批账单，并逐笔核对了金额与分类");
        event.replace("导出完成", &fact).replace(id, &format!("{}{number:06X}", &id[..id.len() - 6]))
    };
    fs::write(&week, text.replace(event, &(0..events).map(copy).collect::<Vec<_>>().join("\n"))).unwrap();
}
