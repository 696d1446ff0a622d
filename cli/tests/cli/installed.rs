use crate::pacer;
use std::fs;
use std::process::Command;

/// What bash offers for the last of `words`.
fn offered(words: &[&str]) -> Vec<String> {
    let script = String::from_utf8(pacer(&["completions", "bash"]).stdout).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("script"), script).unwrap();
    let complete = r#"source ./script; COMP_WORDS=(pacer "$@") COMP_CWORD=$#
        _pacer pacer "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    let mut bash = Command::new("bash");
    let output = bash.current_dir(&folder).args(["-c", complete, "bash"]).args(words).output();
    String::from_utf8(output.unwrap().stdout).unwrap().split_whitespace().map(Into::into).collect()
}

#[test]
fn a_shell_completes_commands_options_and_values_but_nothing_hidden() {
    assert_eq!(offered(&["ser"]), ["serve"]);
    assert_eq!(offered(&["f"]), ["fom"]);
    assert_eq!(offered(&["run", "--js"]), ["--json"]);
    assert_eq!(offered(&["init", "--lang", "py"]), ["python"]);
}

#[test]
fn each_visible_command_has_a_man_page() {
    let folder = tempfile::tempdir().unwrap();
    let pages = folder.path().join("man/man1");
    assert!(pacer(&["man", pages.to_str().unwrap()]).status.success());
    let page = |name| fs::read_to_string(pages.join(name));
    assert!(page("pacer.1").unwrap().contains(r"pacer\-run(1)"));
    assert!(page("pacer-run.1").unwrap().contains(r"\-\-for"));
    assert!(page("pacer-fom-check.1").is_ok() && page("pacer-keep.1").is_err());
    assert_eq!(pacer(&["man", pages.join("pacer.1").to_str().unwrap()]).status.code(), Some(2));
}

#[test]
fn a_rust_starter_depends_on_the_commit_that_cargo_installed() {
    let root = tempfile::tempdir().unwrap();
    let program = root.path().join("bin/pacer");
    let copy =
        Command::new("install").args(["-D", env!("CARGO_BIN_EXE_pacer")]).arg(&program).status();
    assert!(copy.unwrap().success());
    let dependency = |folder: &str| {
        let mut init = Command::new(&program);
        init.current_dir(&root).args(["init", "--lang", "rust", folder]).output().unwrap();
        let manifest = fs::read_to_string(root.path().join(folder).join("Cargo.toml")).unwrap();
        manifest.parse::<toml::Table>().unwrap()["dependencies"]["pacer-rti"].to_string()
    };
    assert!(dependency("from-a-checkout").ends_with(r#"/federate" }"#));

    let version = env!("CARGO_PKG_VERSION");
    let entry = format!("pacer-cli {version} (git+file:///srv/pacer?branch=next#0123abc)");
    fs::write(root.path().join(".crates.toml"), format!("[v1]\n'{entry}' = ['pacer']")).unwrap();
    assert_eq!(dependency("from-git"), r#"{ git = "file:///srv/pacer", rev = "0123abc" }"#);
}
