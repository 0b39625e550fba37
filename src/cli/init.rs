//! The questions that `init` asks on a terminal. Each answer sets what a flag would have set.

use std::io::{self, IsTerminal, Write};

use clap::ValueEnum;

use super::reply::{self, Runner};
use crate::error::{Code, Error, Result};
use crate::model::host::Host;
use crate::model::{Lang, staffing, text};
use crate::ops::init::{self, Beginning, Proposal, Request};

pub fn init(runner: &Runner, mut request: Request) -> Result<u8> {
    let may_ask = !runner.json && io::stdin().is_terminal() && io::stderr().is_terminal();
    let mut proposal = loop {
        match init::propose(&runner.call, &request)? {
            Some(proposal) => break proposal,
            None if may_ask => request.goal = ask_for_goal(runner, request.language)?,
            None => {
                return Err(Error::new(Code::NeedsUser, "a team needs a goal, and docs/spec.md is missing")
                    .hint_command("init --yes --goal 'what the team is to achieve'"));
            }
        }
    };
    while !request.yes && !proposal.changes_nothing() {
        reply::print_error(&format!("\n{}\n", proposal.text()));
        if !may_ask {
            let error = Error::new(Code::NeedsUser, "nothing was written, because nobody has agreed to this");
            return Err(error.hint("run the same command with --yes"));
        }
        let question = proposal.language.pick("就这样开始吗? [Y 是 / n 否 / c 修改]", "Go ahead? [Yes / no / change]");
        match ask(question)?.to_lowercase().as_str() {
            "" | "y" | "yes" | "是" | "好" => break,
            "n" | "no" | "否" => return Err(declined()),
            "c" | "change" | "修改" => {
                // A mistyped answer is named, and the last good proposal stands.
                match ask_for_changes(&request, &proposal).and_then(|it| Ok((init::propose(&runner.call, &it)?, it))) {
                    Ok((Some(changed), asked)) => (proposal, request) = (changed, asked),
                    Ok((None, _)) => {}
                    Err(error) if error.code == Code::NeedsUser => return Err(error),
                    Err(error) => reply::print_error(&error.message),
                }
            }
            _ => {}
        }
    }
    runner.run(init::apply, proposal)
}

fn ask_for_goal(runner: &Runner, lang: Option<Lang>) -> Result<Option<String>> {
    const ZH: &str = "这个团队要实现什么?";
    const EN: &str = "What is the team to achieve?";
    let question = lang.map_or(format!("{EN} {ZH}"), |lang| lang.pick(ZH, EN).to_owned());
    let goal = ask(&format!("{question}\n>"))?;
    Ok((!goal.is_empty()).then(|| runner.call.without_credentials(&goal).into_owned()))
}

fn ask_for_changes(request: &Request, proposal: &Proposal) -> Result<Request> {
    let lang = proposal.language;
    let mut request = request.clone();
    reply::print_error(lang.pick("直接按回车，即保留方括号中的内容。", "Press Enter to keep what is in brackets."));
    if let Beginning::New(team) = &proposal.beginning {
        let language = ask_or_keep(lang.pick("语言(zh 或 en)", "Language (zh or en)"), lang.as_str())?;
        request.language = Some(one_of(&language)?);
        request.roles = Some(ask_or_keep(lang.pick("部门", "Departments"), &team.roles)?);
    }
    let known = text::list(Host::ALL);
    let question = lang.pick(format!("智能体({known} 或 none)"), format!("Agents ({known} or none)"));
    let present = if proposal.hosts.is_empty() { "none".to_owned() } else { text::list(&proposal.hosts) };
    let hosts = ask_or_keep(&question, &present)?;
    request.hosts = staffing::items(&hosts).filter(|it| *it != "none").map(one_of).collect::<Result<_>>()?;
    request.no_hosts = request.hosts.is_empty();
    Ok(request)
}

fn one_of<T: ValueEnum>(word: &str) -> Result<T> {
    T::from_str(word, true).map_err(|_| Error::invalid(format!("{word:?} is not one of the choices")))
}

fn ask_or_keep(question: &str, present: &str) -> Result<String> {
    let answer = ask(&format!("{question} [{present}]:"))?;
    Ok(if answer.is_empty() { present.to_owned() } else { answer })
}

/// The end of the input is a no.
fn ask(question: &str) -> Result<String> {
    let mut answer = String::new();
    match write!(io::stderr(), "{question} ").and_then(|()| io::stdin().read_line(&mut answer)) {
        Ok(0) => Err(declined()),
        Ok(_) => Ok(answer.trim().to_owned()),
        Err(error) => Err(Error::new(Code::Io, format!("cannot read the answer: {error}"))),
    }
}

fn declined() -> Error {
    Error::new(Code::NeedsUser, "nothing was written").hint_command("init, to begin again")
}
