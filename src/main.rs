use std::process::ExitCode;

fn main() -> ExitCode {
    agent_team::cli::run(&std::env::args_os().collect::<Vec<_>>()).into()
}
