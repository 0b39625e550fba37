//! Shell completions and the man page.

use crate::support::Project;

#[test]
fn completions_reach_the_flags_of_every_subcommand() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = project.ok(&format!("completions {shell}"));
        assert!(script.contains("session-mode") && script.contains("dry-run"), "{shell}");
    }
    project.refused("completions tcsh", "possible values");
}

#[cfg(unix)]
#[test]
fn bash_completes_a_nested_flag_and_its_values() {
    let project = Project::new();
    project.write("complete.bash", project.ok("completions bash"));
    let complete = |words: &str| {
        let script = format!(
            "source complete.bash; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _agent__team agent-team \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        crate::support::Ran::from(project.program("bash").args(["-c", &script]).output().unwrap()).stdout
    };
    assert_eq!(complete("agent-team setup --ho"), "--host\n");
    assert_eq!(complete("agent-team setup --host code"), "codex codebuddy\n");
}

#[test]
fn the_man_page_has_a_section_for_each_command() {
    let page = Project::new().ok("man");
    assert_eq!(page.matches("\n.TH ").count(), 1);
    let setup = page.split(".SH ").find(|section| section.starts_with("\"AGENT-TEAM SETUP\"")).unwrap();
    assert!(setup.contains("\\-\\-host") && setup.contains("codebuddy") && !setup.contains("\\-\\-json"), "{setup}");
}
