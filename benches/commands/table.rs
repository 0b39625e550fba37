//! The figures of one group, as a Markdown table: a row for each command and a column for each layer.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

#[derive(Default)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Row>,
}

#[derive(Default)]
pub struct Row {
    name: String,
    pub peer: Option<&'static str>,
    /// The highest of all columns.
    pub peak_kib: Option<u64>,
    pub syncs: Option<usize>,
    cells: BTreeMap<usize, Cell>,
}

#[derive(Default)]
pub struct Cell {
    pub ours: Vec<Duration>,
    pub peers: Vec<Duration>,
}

impl Table {
    pub fn add_column(&mut self, heading: String) {
        self.columns.push(heading);
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn is_at_first_column(&self) -> bool {
        self.columns.len() == 1
    }

    pub fn row(&mut self, name: &str) -> &mut Row {
        match self.rows.iter().position(|row| row.name == name) {
            Some(at) => &mut self.rows[at],
            None => self.rows.push_mut(Row { name: name.to_owned(), ..Row::default() }),
        }
    }

    /// The row's cell in the newest column.
    pub fn cell(&mut self, name: &str) -> &mut Cell {
        let column = self.columns.len() - 1;
        self.row(name).cells.entry(column).or_default()
    }

    pub fn into_names(self) -> impl Iterator<Item = String> {
        self.rows.into_iter().map(|row| row.name)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let has_peer = self.rows.iter().any(|row| row.peer.is_some());
        let (peer, its_rule) = if has_peer { (" Peer |", "---|") } else { ("", "") };
        writeln!(out, "| Command |{peer} {} | MiB | Syncs |", self.columns.join(" | "))?;
        writeln!(out, "|---|{its_rule}{}", "--:|".repeat(self.columns.len() + 2))?;
        for row in &self.rows {
            let mut fields = vec![Some(row.name.clone())];
            fields.extend(has_peer.then(|| row.peer.map(|peer| format!("`{peer}`"))));
            fields.extend((0..self.columns.len()).map(|column| row.cells.get(&column)?.text()));
            fields.push(row.peak_kib.map(|kib| kib.div_ceil(1024).to_string()));
            fields.push(row.syncs.map(|count| count.to_string()));
            let fields: Vec<_> = fields.into_iter().map(Option::unwrap_or_default).collect();
            writeln!(out, "| {} |", fields.join(" | "))?;
        }
        Ok(())
    }
}

impl Cell {
    /// Ours, or *ours / the peer's (times as fast)*.
    fn text(&self) -> Option<String> {
        let ours = median_ms(&self.ours)?;
        Some(match median_ms(&self.peers) {
            Some(peers) => format!("{} / {} ({}×)", figure(ours), figure(peers), figure(peers / ours)),
            None => figure(ours),
        })
    }
}

pub fn median_ms(times: &[Duration]) -> Option<f64> {
    let mut times = times.to_vec();
    times.sort();
    times.get(times.len() / 2).map(|time| time.as_secs_f64() * 1000.0)
}

/// No more digits than repeat from run to run.
fn figure(value: f64) -> String {
    let decimals = usize::from(value < 20.0);
    format!("{value:.decimals$}")
}
