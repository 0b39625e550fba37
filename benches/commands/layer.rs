//! The kinds and sizes of project that commands are timed on.

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layer {
    Hundred,
    Thousand,
    TenThousand,
    Huge,
    /// A queue that has fallen out of use, and a week of 5,000 events.
    Clogged,
    /// Every role at work, and the same week.
    Wide,
    /// Protocol 1.4.10, with so many closed tasks.
    Old(usize),
    /// A thousand tasks in a repository of 2,000 files.
    Repository,
    /// No layer, but 400 installed experts.
    Library,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub closed: usize,
    pub queued: usize,
    pub blocked: usize,
    pub departments: usize,
}

impl Layer {
    pub fn shape(self) -> Shape {
        let usual = |closed| Shape { closed, queued: 20, blocked: 0, departments: 5 };
        match self {
            Self::Hundred => usual(100),
            Self::Thousand | Self::Repository => usual(1000),
            Self::TenThousand => usual(10_000),
            Self::Huge => usual(100_000),
            Self::Clogged => Shape { closed: 10_000, queued: 50, blocked: 500, departments: 5 },
            Self::Wide => Shape { closed: 1000, queued: 150, blocked: 150, departments: 15 },
            Self::Old(closed) => usual(closed),
            Self::Library => usual(0),
        }
    }

    pub fn heading(self) -> String {
        match (self, self.shape().closed) {
            (Self::Clogged, _) => "Clogged".to_owned(),
            (Self::Wide, _) => "Wide".to_owned(),
            (Self::Repository | Self::Library, _) => "ms".to_owned(),
            (_, closed @ 1000..) => format!("{},000", closed / 1000),
            (_, closed) => closed.to_string(),
        }
    }

    /// What chooses it on the command line.
    pub fn word(self) -> String {
        match self {
            Self::Repository => "repository".to_owned(),
            Self::Library => "library".to_owned(),
            _ => self.heading().replace(',', "").to_lowercase(),
        }
    }
}
